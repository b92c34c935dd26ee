-- The MySQL shop. Run it as an administrator, in database shop.
GRANT REPLICATION SLAVE ON *.* TO shop;

CREATE TABLE products (sku VARCHAR(20) PRIMARY KEY, title VARCHAR(80) NOT NULL);
CREATE TABLE customers (id INT PRIMARY KEY, first_name VARCHAR(40) NOT NULL, last_name VARCHAR(40) NOT NULL, city VARCHAR(40));
CREATE TABLE orders (
  id          BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id INT NOT NULL,
  sku         VARCHAR(20) NOT NULL,
  quantity    INT NOT NULL,
  unit_price  DECIMAL(8,2) NOT NULL,
  status      ENUM('open', 'paid', 'cancelled') NOT NULL DEFAULT 'open',
  ordered_at  TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
);

INSERT INTO products VALUES ('BOWL', 'Tea bowl'), ('GOLD', 'Gold powder');
INSERT INTO customers VALUES (1, 'Customer', 'One', 'Berlin'), (2, 'Customer', 'Two', 'Lyon');
INSERT INTO orders (customer_id, sku, quantity, unit_price, status) VALUES
  (1, 'BOWL', 2, 24.50, 'paid'), (2, 'GOLD', 1, 80.00, 'open'), (2, 'BOWL', 1, 24.50, 'cancelled');
