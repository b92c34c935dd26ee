package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// The ranges of a shop's keys.
const accountIDs, customerIDs, productIDs, orderIDs = 100, 150, 100, 600

// shop is a source, with an application that changes it at random.
type shop struct {
	*testenv.Database
	region string
	random *rand.Rand
	// city is new for every move of a customer. PublishedAt is what it was when a reader first saw the shop's rows.
	city        atomic.Int64
	publishedAt int64

	commits, reads int
}

func newShop(t *testing.T, region string, server *testenv.Server, seed uint64) *shop {
	s := &shop{Database: server.NewDatabase(t), region: region, random: rand.New(rand.NewPCG(seed, 0))}
	s.Exec(t, `CREATE TABLE balances (id INT PRIMARY KEY, balance INT); CREATE TABLE products (id INT PRIMARY KEY, price INT);
CREATE TABLE customers (id INT PRIMARY KEY, city INT); CREATE TABLE moves (id INT, city INT PRIMARY KEY);
CREATE TABLE orders (id INT PRIMARY KEY, store INT, customer_id INT, product_id INT, price DECIMAL(8,2), quantity INT, note TEXT, sold_at TIMESTAMP(6))`+
		s.either("", "; ALTER TABLE orders REPLICA IDENTITY FULL, ALTER note SET STORAGE EXTERNAL"))
	var rows []string
	for id := range accountIDs {
		rows = append(rows, fmt.Sprintf("INSERT INTO balances VALUES (%d, 0)", id), s.move(id))
	}
	for id := range orderIDs / 2 {
		rows = append(rows, s.order(2*id))
	}
	s.Exec(t, "BEGIN; "+strings.Join(rows, "; ")+"; COMMIT")
	return s
}

func (s *shop) either(mysql, postgres string) string {
	if s.Server.Engine == schema.MySQL {
		return mysql
	}
	return postgres
}

func (s *shop) pipeline() string {
	return strings.NewReplacer("REGION", s.region, "URL", fmt.Sprintf("%q", s.URL)).Replace(shopPipeline)
}

// order has a note that is at times large enough to be stored apart.
func (s *shop) order(id int) string {
	n := s.random.IntN
	return fmt.Sprintf("INSERT INTO orders VALUES (%d, %d, %d, NULLIF(%d, 0), %d.%02d, %d, REPEAT('n%d', %d), CURRENT_TIMESTAMP(6))",
		id, n(20), n(customerIDs), n(productIDs), n(100), n(100), n(5), n(100), 1+2000*(n(8)/7))
}

// move gives a customer a new city, and notes that in a table which no pipeline reads.
func (s *shop) move(id int) string {
	return fmt.Sprintf("INSERT INTO customers VALUES (%d, %d) %s city = %[2]d; INSERT INTO moves VALUES (%[1]d, %[2]d)",
		id, s.city.Add(1), s.either("ON DUPLICATE KEY UPDATE", "ON CONFLICT (id) DO UPDATE SET"))
}

func (s *shop) statement() string {
	n := s.random.IntN
	id := n(orderIDs)
	switch n(10) {
	case 0, 1:
		return fmt.Sprintf("DELETE FROM orders WHERE id = %d; %s", id, s.order(id))
	case 2:
		return fmt.Sprintf("DELETE FROM orders WHERE id = %d", id)
	case 3:
		return fmt.Sprintf("DELETE FROM orders WHERE id = %d; UPDATE orders SET id = %[1]d WHERE id = %d", id, n(orderIDs))
	case 4:
		return fmt.Sprintf("UPDATE orders SET store = %d, quantity = %d WHERE id BETWEEN %d AND %d", n(20), n(5), id, id+n(30))
	case 5:
		return fmt.Sprintf("UPDATE orders SET customer_id = %d WHERE id = %d", n(customerIDs), id)
	case 6:
		return fmt.Sprintf("DELETE FROM products WHERE id IN (%d, %d); INSERT INTO products VALUES (%[1]d, %[3]d)", id%productIDs, n(productIDs), n(1000))
	}
	return fmt.Sprintf("UPDATE balances SET balance = balance + %d WHERE id = %d; UPDATE balances SET balance = balance - %[1]d WHERE id = %[3]d", n(100), n(accountIDs), n(accountIDs))
}

func (s *shop) transaction() (statements []string) {
	n := s.random.IntN
	for range 1 + n(6) {
		statements = append(statements, s.statement())
	}
	switch n(8) {
	case 0, 1, 2:
		statements = append(statements, s.move(n(customerIDs)))
	case 3:
		statements = append(statements, fmt.Sprint("DELETE FROM customers WHERE id = ", n(customerIDs)))
	}
	return statements
}

// trade ignores failures: what a killed server has committed, it knows itself.
func (s *shop) trade(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		statements, abandon := s.transaction(), s.random.IntN(10) == 0
		if s.random.IntN(1000) == 0 {
			_, _ = s.DB.Exec("TRUNCATE orders")
		}
		tx, err := s.DB.Begin()
		if err != nil {
			continue
		}
		if _, err := tx.Exec(strings.Join(statements, "; ")); err != nil || abandon {
			_ = tx.Rollback()
		} else if tx.Commit() == nil {
			s.commits++
		}
	}
}
