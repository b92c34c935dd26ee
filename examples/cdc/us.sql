-- The PostgreSQL shop. Run it as user shop, in database shop.
CREATE TABLE accounts (id int PRIMARY KEY, name text NOT NULL, address jsonb);
CREATE TABLE purchases (
  id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  account_id int NOT NULL,
  sku        text NOT NULL,
  quantity   int NOT NULL,
  cents      int NOT NULL,
  refunded   boolean NOT NULL DEFAULT false,
  paid_at    timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE accounts REPLICA IDENTITY FULL;
ALTER TABLE purchases REPLICA IDENTITY FULL;

INSERT INTO accounts VALUES (1, 'Account One', '{"city": "Boston"}');
-- The catalog, which the other shop keeps, has no BRUSH yet.
INSERT INTO purchases (account_id, sku, quantity, cents) VALUES (1, 'BOWL', 1, 2900), (1, 'BRUSH', 3, 1350);
