ALTER TABLE orders ADD CONSTRAINT some_quantity CHECK (quantity > 0) NOT VALID;
