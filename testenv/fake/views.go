package fake

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// The database hidden has the same tables as the default one. They can be read only through these views.
const hidden = "hidden"

var views = map[schema.Name]*schema.View{
	"paid_orders": viewOf("paid_orders", "id total doubled", "SELECT id, total, id * 2 AS doubled FROM hidden.orders WHERE status = 'paid'"),
	"order_ids":   viewOf("order_ids", "id", "SELECT id FROM hidden.orders"),
	"anns_orders": viewOf("anns_orders", "id total",
		"SELECT o.id, o.total FROM hidden.orders o JOIN hidden.customers c ON c.id = o.customer_id WHERE c.name = 'Ann'"),
}

func viewOf(name, columns, query string) *schema.View {
	names := strings.Fields(columns)
	named := algebra.Map(names, func(name string) schema.Column { return schema.Column{Name: name} })
	return &schema.View{Name: name, Select: query, Selected: names, Columns: named, Definer: "root"}
}

// View implements bind.ViewCatalog.
func (c *Catalog) View(name schema.Name) *schema.View { return views[name] }

func admit(name schema.Name) error {
	if name.Database() == hidden {
		return schema.ErrDenied.Errorf("SELECT command denied for table '%s'", name.Base())
	}
	return nil
}

// account may change every database, and finds that every definer may read every table.
type account struct{}

func (account) String() string                       { return "'test'@'localhost'" }
func (account) Changes(string) bool                  { return true }
func (account) Definer(asked string) (string, error) { return asked, nil }
func (account) Lends(string, schema.Name) bool       { return true }
