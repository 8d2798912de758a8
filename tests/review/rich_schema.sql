-- Types, keys and checks as applications have them, for the tests of invented rows.
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE DOMAIN address AS text CHECK (VALUE LIKE '%@%');
CREATE TABLE plans (code char(3) PRIMARY KEY CHECK (code ~ '^[A-Z]+$'), label text NOT NULL);
CREATE TABLE "Accounts" (
    id uuid PRIMARY KEY,
    "eMail" address NOT NULL UNIQUE,
    plan char(3) NOT NULL REFERENCES plans ON DELETE CASCADE,
    boss uuid REFERENCES "Accounts",
    status varchar(10) NOT NULL CHECK (status IN ('open', 'shut')),
    age smallint NOT NULL CHECK (age BETWEEN 18 AND 120),
    rate numeric(3, 2) NOT NULL CHECK (rate > 0 AND rate < 1),
    pin text NOT NULL CHECK (length(pin) = 6),
    opened date NOT NULL,
    closed timestamptz NOT NULL,
    mood mood NOT NULL,
    tags text[] NOT NULL,
    extra jsonb NOT NULL,
    raw bytea NOT NULL,
    origin inet NOT NULL,
    span interval NOT NULL,
    at time NOT NULL,
    during daterange NOT NULL,
    words tsvector NOT NULL,
    bits bit(1),
    CHECK (closed > opened)
);
CREATE TABLE items (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account uuid NOT NULL REFERENCES "Accounts" ON DELETE CASCADE,
    plan char(3) REFERENCES plans ON DELETE CASCADE,
    price integer NOT NULL DEFAULT 1,
    doubled integer GENERATED ALWAYS AS (price * 2) STORED,
    url text,
    file text,
    note text,
    CHECK (num_nonnulls(url, file) = 1)
);
CREATE INDEX ON items (account);
CREATE TABLE visits (id bigint, day date NOT NULL DEFAULT now(), note text, PRIMARY KEY (id, day))
    PARTITION BY RANGE (day);
CREATE TABLE visits_2019 PARTITION OF visits FOR VALUES FROM ('2019-01-01') TO ('2020-01-01');
CREATE TABLE shards (id integer PRIMARY KEY, note text) PARTITION BY HASH (id);
CREATE TABLE shards_0 PARTITION OF shards FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE shards_1 PARTITION OF shards FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE secrets (id integer PRIMARY KEY, token text NOT NULL CHECK (md5(token) < '00001'));

CREATE TABLE history (item bigint NOT NULL, price integer);
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO history (item, price) VALUES (NEW.id, NEW.price); RETURN NEW; END $$;
CREATE TRIGGER keep AFTER UPDATE ON items FOR EACH ROW EXECUTE FUNCTION keep();
CREATE FUNCTION stamp(key bigint) RETURNS void LANGUAGE sql AS
    $$ UPDATE items SET note = 'x' WHERE id = key $$;

CREATE TABLE relics (id integer PRIMARY KEY, name text);
CREATE FUNCTION stale() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.gone := 1; RETURN NEW; END $$;
CREATE TRIGGER stale BEFORE UPDATE ON relics FOR EACH ROW EXECUTE FUNCTION stale();
