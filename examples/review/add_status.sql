ALTER TABLE orders ADD COLUMN status text DEFAULT 'pending' NOT NULL;
