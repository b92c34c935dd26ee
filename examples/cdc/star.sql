CREATE TABLE IF NOT EXISTS dim_product (
  product_key INT AUTO_INCREMENT PRIMARY KEY,
  sku         VARCHAR(20) NOT NULL UNIQUE,
  title       VARCHAR(80) NOT NULL DEFAULT 'not yet known',
  is_listed   BOOLEAN NOT NULL
);

CREATE TABLE IF NOT EXISTS dim_customer (
  customer_key BIGINT AUTO_INCREMENT PRIMARY KEY,
  region       CHAR(2) NOT NULL,
  customer_id  INT NOT NULL,
  name         VARCHAR(81),
  city         VARCHAR(40),
  valid_from   DATETIME(6) NOT NULL,
  valid_to     DATETIME(6),
  is_current   BOOLEAN NOT NULL,
  UNIQUE (region, customer_id, valid_from)
);

CREATE TABLE IF NOT EXISTS sales (
  region       CHAR(2),
  order_id     BIGINT,
  day          DATE NOT NULL,
  customer_key BIGINT NOT NULL,
  product_key  INT NOT NULL,
  quantity     INT NOT NULL,
  amount       DECIMAL(12,2) NOT NULL,
  PRIMARY KEY (region, order_id),
  FOREIGN KEY (customer_key) REFERENCES dim_customer (customer_key),
  FOREIGN KEY (product_key) REFERENCES dim_product (product_key)
);
