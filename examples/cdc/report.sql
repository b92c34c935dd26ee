SELECT c.region, c.city, p.title, SUM(s.amount) AS revenue
FROM sales s JOIN dim_customer c USING (customer_key) JOIN dim_product p USING (product_key)
GROUP BY c.region, c.city, p.title
ORDER BY c.region, c.city, p.title
