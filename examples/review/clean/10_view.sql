CREATE VIEW paid_orders AS SELECT id FROM orders WHERE state = 'paid';
