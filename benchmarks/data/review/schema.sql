-- The schema under migrations.toml. It loads on PostgreSQL 10 to 18.
CREATE TYPE order_state AS ENUM ('new', 'paid', 'shipped');
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE DOMAIN label AS text;
CREATE FUNCTION new_token() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN md5(random()::text); END $$;
CREATE FUNCTION home_region() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN 'eu'; END $$;
CREATE FUNCTION clear_notes() RETURNS void LANGUAGE plpgsql AS $$ BEGIN UPDATE orders SET note = NULL; END $$;

CREATE TABLE countries (code text PRIMARY KEY, name varchar(60));
CREATE TABLE customers (
    id bigserial PRIMARY KEY,
    email varchar(120) NOT NULL UNIQUE,
    name varchar(80),
    nickname text,
    phone text,
    country text,
    tier label,
    CONSTRAINT customers_phone_present CHECK (phone IS NOT NULL)
);
CREATE INDEX customers_name_idx ON customers (name);
CREATE TABLE orders (
    id bigserial PRIMARY KEY,
    customer_id bigint,
    state order_state NOT NULL DEFAULT 'new',
    quantity integer,
    total numeric(10, 2),
    reference varchar(20),
    note text,
    created_at timestamp
);
CREATE INDEX orders_state_idx ON orders (state);
CREATE UNIQUE INDEX orders_reference_idx ON orders (reference);
ALTER TABLE orders ADD CONSTRAINT orders_total_positive CHECK (total > 0) NOT VALID;
CREATE VIEW open_orders AS SELECT id, note FROM orders WHERE state = 'new';
CREATE MATERIALIZED VIEW order_counts AS SELECT state, count(*) FROM orders GROUP BY state;
CREATE UNIQUE INDEX ON order_counts (state);

CREATE TABLE audit_log (id bigint NOT NULL, actor bigint, payload json);
CREATE UNIQUE INDEX audit_log_id_idx ON audit_log (id);
CREATE TABLE imports (id bigint, source text);
CREATE UNIQUE INDEX imports_id_idx ON imports (id);

CREATE TABLE events (day date NOT NULL, kind text) PARTITION BY RANGE (day);
CREATE TABLE events_2023 PARTITION OF events FOR VALUES FROM ('2023-01-01') TO ('2024-01-01');
CREATE TABLE events_2024 (day date NOT NULL, kind text, CHECK (day >= '2024-01-01' AND day < '2025-01-01'));
CREATE TABLE events_2025 (day date NOT NULL, kind text);
