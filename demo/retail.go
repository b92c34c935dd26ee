// Package demo generates a retail star schema, and fills any server that speaks MySQL's protocol with it.
package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// The scales that Retail takes. Scale 1 has a million sales.
const (
	MinScale = 0.001
	MaxScale = 1000
)

// Table is a generated table.
type Table struct {
	Name string
	// Definition is the part of CREATE TABLE within the brackets.
	Definition string
	// Placement is the table's entry in a topology.
	Placement string
	Rows      int
	// AppendRow appends the SQL literals of the row with an id, which counts from 1.
	AppendRow func(dst []byte, id int) []byte
}

// Dataset is the star schema at one scale and seed. Each row depends on only those and its id.
type Dataset struct {
	// Tables lists parents before the tables that refer to them.
	Tables []Table

	scale               float64
	seed                uint64
	sales               int
	customers, products int
}

const (
	days       = 3*365 + 1
	stores     = 60
	replicated = "{replicated: true}"
)

var (
	firstDay = time.Date(2022, time.January, 1, 0, 0, 0, 0, time.UTC)

	categories = []struct{ name, department string }{
		{"Tea", "Pantry"}, {"Coffee", "Pantry"}, {"Spices", "Pantry"},
		{"Bowls", "Kitchen"}, {"Knives", "Kitchen"}, {"Pans", "Kitchen"},
		{"Lamps", "Home"}, {"Linen", "Home"}, {"Vases", "Home"},
		{"Seeds", "Garden"}, {"Planters", "Garden"}, {"Shears", "Garden"},
		{"Notebooks", "Stationery"}, {"Pens", "Stationery"}, {"Inks", "Stationery"},
	}
	cities = []struct{ name, country, region string }{
		{"Kyōto", "Japan", "Asia"}, {"Zürich", "Switzerland", "Europe"}, {"São Paulo", "Brazil", "Americas"},
		{"Nairobi", "Kenya", "Africa"}, {"Montréal", "Canada", "Americas"}, {"Kraków", "Poland", "Europe"},
		{"Singapore", "Singapore", "Asia"}, {"Auckland", "New Zealand", "Oceania"}, {"Chicago", "United States", "Americas"},
		{"Lisbon", "Portugal", "Europe"}, {"Accra", "Ghana", "Africa"}, {"Mumbai", "India", "Asia"},
	}
	ranges    = []string{"Everyday", "Classic", "Studio", "Heritage", "Travel", "Select"}
	segments  = []string{"Consumer", "Business", "Hospitality", "Education"}
	channels  = []string{"store", "web", "app"}
	discounts = []int{0, 0, 0, 0, 0, 5, 10, 25}
)

// Retail describes a fact table of sales with four dimensions, of which products has categories behind it.
func Retail(scale float64, seed uint64) (*Dataset, error) {
	if math.IsNaN(scale) || scale < MinScale || scale > MaxScale {
		return nil, fmt.Errorf("the scale is %v; give one from %v to %v, in millions of sales", scale, MinScale, MaxScale)
	}
	d := &Dataset{scale: scale, seed: seed, sales: int(math.Round(1e6 * scale))}
	d.customers, d.products = d.sales/20, int(2000*math.Sqrt(scale))
	d.Tables = []Table{
		{"dates", `day DATE PRIMARY KEY, year SMALLINT NOT NULL, quarter TINYINT NOT NULL, month TINYINT NOT NULL,
weekday VARCHAR(9) NOT NULL, is_weekend BOOLEAN NOT NULL`, replicated, days, appendDate},
		{"stores", `id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, city VARCHAR(30) NOT NULL, country VARCHAR(30) NOT NULL,
region VARCHAR(20) NOT NULL`, replicated, stores, appendStore},
		{"categories", `id INT PRIMARY KEY, name VARCHAR(30) NOT NULL, department VARCHAR(30) NOT NULL`,
			replicated, len(categories), appendCategory},
		{"products", `id INT PRIMARY KEY, name VARCHAR(60) NOT NULL, category_id INT NOT NULL, price DECIMAL(8,2) NOT NULL,
FOREIGN KEY (category_id) REFERENCES categories (id)`, replicated, d.products, d.appendProduct},
		{"customers", `id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, segment VARCHAR(20) NOT NULL, country VARCHAR(30),
joined DATE NOT NULL`, "{hash: id}", d.customers, d.appendCustomer},
		{"sales", `id BIGINT NOT NULL, day DATE NOT NULL, customer_id INT NOT NULL, product_id INT NOT NULL, store_id INT NOT NULL,
channel VARCHAR(5) NOT NULL, quantity SMALLINT NOT NULL, amount DECIMAL(10,2) NOT NULL, PRIMARY KEY (id, customer_id),
FOREIGN KEY (day) REFERENCES dates (day), FOREIGN KEY (customer_id) REFERENCES customers (id),
FOREIGN KEY (product_id) REFERENCES products (id), FOREIGN KEY (store_id) REFERENCES stores (id)`,
			"{hash: customer_id}", d.sales, d.appendSale},
	}
	return d, nil
}

// dice gives one row's random numbers. It uses only PCG's own output, which Go does not change.
type dice struct{ rand.PCG }

// The streams of random numbers, one a table.
const (
	productStream uint64 = iota
	customerStream
	saleStream
)

func (d *Dataset) dice(stream uint64, id int) *dice {
	var r dice
	r.Seed(d.seed, uint64(id)<<2|stream)
	return &r
}

func (r *dice) below(n int) int { return int(r.Uint64() % uint64(n)) }

// skewed is a number below n that favours the low ones.
func (r *dice) skewed(n int) int { return r.below(r.below(n) + 1) }

func day(offset int) string { return firstDay.AddDate(0, 0, offset).Format(time.DateOnly) }

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func appendDate(dst []byte, id int) []byte {
	t := firstDay.AddDate(0, 0, id-1)
	weekend := t.Weekday() == time.Saturday || t.Weekday() == time.Sunday
	return fmt.Appendf(dst, "'%s',%d,%d,%d,'%s',%t", day(id-1), t.Year(), (t.Month()+2)/3, t.Month(), t.Weekday(), weekend)
}

func appendStore(dst []byte, id int) []byte {
	city := cities[(id-1)%len(cities)]
	return fmt.Appendf(dst, "%d,'%s %d','%[2]s','%[4]s','%s'", id, city.name, (id-1)/len(cities)+1, city.country, city.region)
}

func appendCategory(dst []byte, id int) []byte {
	return fmt.Appendf(dst, "%d,'%s','%s'", id, categories[id-1].name, categories[id-1].department)
}

func (d *Dataset) product(id int) (category, cents int) {
	r := d.dice(productStream, id)
	return r.below(len(categories)), 100*(2+r.skewed(150)) + 95
}

func (d *Dataset) appendProduct(dst []byte, id int) []byte {
	category, cents := d.product(id)
	return fmt.Appendf(dst, "%d,'%s %s %[1]d',%[4]d,%s", id, ranges[id%len(ranges)], categories[category].name, category+1, money(cents))
}

func (d *Dataset) appendCustomer(dst []byte, id int) []byte {
	r := d.dice(customerStream, id)
	country := "'" + cities[r.skewed(len(cities))].country + "'"
	if r.below(50) == 0 {
		country = "NULL"
	}
	return fmt.Appendf(dst, "%d,'Customer %06[1]d','%s',%s,'%s'", id, segments[r.skewed(len(segments))], country, day(-r.below(2000)))
}

func (d *Dataset) appendSale(dst []byte, id int) []byte {
	r := d.dice(saleStream, id)
	// Sales come in order of date, and their daily number doubles from the first day to the last.
	when := int(days * (math.Sqrt(1+float64(3*(id-1))/float64(d.sales)) - 1))
	product, quantity := 1+r.skewed(d.products), 1+r.skewed(6)
	_, cents := d.product(product)
	dst = append(strconv.AppendInt(dst, int64(id), 10), ",'"+day(when)+"',"...)
	for _, key := range [...]int{1 + r.skewed(d.customers), product, 1 + r.skewed(stores)} {
		dst = append(strconv.AppendInt(dst, int64(key), 10), ',')
	}
	paid := cents * quantity * (100 - discounts[r.below(len(discounts))]) / 100
	return fmt.Appendf(dst, "'%s',%d,%s", channels[r.skewed(len(channels))], quantity, money(paid))
}
