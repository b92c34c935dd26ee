package bench

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver "duckdb"
	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"kintsugi/backends"
	mysqlshard "kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/schema"
)

const embedded = "embedded:"

// product is how an engine is used without the router, through its usual driver.
type product struct {
	open    func(url string) (*sql.DB, error)
	version string
	// drop, analyze and load are about one database or table.
	drop, analyze string
	load          func(ctx context.Context, db *sql.DB, table, file string) error
}

var products = map[schema.Engine]product{
	schema.MySQL:    {openMySQL, "SELECT CONCAT('MySQL ', VERSION())", "DROP DATABASE IF EXISTS %s", "ANALYZE TABLE %s", loadMySQL},
	schema.Postgres: {openPostgres, "SELECT 'PostgreSQL ' || split_part(version(), ' ', 2)", "DROP DATABASE IF EXISTS %s WITH (FORCE)", "VACUUM ANALYZE %s", loadPostgres},
	schema.DuckDB:   {openDuckDB, "SELECT 'DuckDB ' || version()", "", "ANALYZE %s", loadDuckDB},
}

func openMySQL(url string) (*sql.DB, error) { return mysqlshard.OpenDirect(url, true) }

func openPostgres(url string) (*sql.DB, error) {
	address, options, err := backends.ParseURL(url)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		return nil, err
	}
	secured, err := postgres.ConfigOf(address)
	if err != nil {
		return nil, err
	}
	config.Config = *secured
	// One round trip a query, as over MySQL's protocol.
	config.DefaultQueryExecMode, config.ConnectTimeout = pgx.QueryExecModeSimpleProtocol, options.ConnectTimeout
	return stdlib.OpenDB(*config), nil
}

// openDuckDB takes a file's path after "embedded:". With none, the database is in memory.
func openDuckDB(url string) (*sql.DB, error) {
	return sql.Open("duckdb", strings.TrimPrefix(url, embedded))
}

func loadMySQL(ctx context.Context, db *sql.DB, table, file string) error {
	mysql.RegisterLocalFile(file)
	defer mysql.DeregisterLocalFile(file)
	_, err := db.ExecContext(ctx, "LOAD DATA LOCAL INFILE "+quote(file)+" INTO TABLE "+table+
		` CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`)
	if err != nil {
		return fmt.Errorf("%w (the server needs local_infile = 1)", err)
	}
	return nil
}

func loadPostgres(ctx context.Context, db *sql.DB, table, file string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return conn.Raw(func(link any) error {
		_, err := link.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, in, "COPY "+table+" FROM STDIN "+csvOptions)
		return err
	})
}

func loadDuckDB(ctx context.Context, db *sql.DB, table, file string) error {
	_, err := db.ExecContext(ctx, "COPY "+table+" FROM "+quote(file)+" "+csvOptions)
	return err
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func execAll(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}
