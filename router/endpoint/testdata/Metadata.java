import java.sql.*;
import java.util.*;

/** Prints what a JDBC tool learns of a database. Arguments: host, port, user, database. */
public class Metadata {
    public static void main(String[] args) throws SQLException {
        String url = "jdbc:mariadb://" + args[0] + ":" + args[1] + "/" + args[3] + "?allowPublicKeyRetrieval=true&useServerPrepStmts=";
        for (boolean onServer : new boolean[] {false, true}) {
            try (Connection connection = DriverManager.getConnection(url + onServer, args[2], System.getenv("PASSWORD"))) {
                describe(connection.getMetaData(), args[3]);
                read(connection);
                write(connection);
            }
        }
        System.out.println("done");
    }

    static void describe(DatabaseMetaData meta, String database) throws SQLException {
        print("tables", meta.getTables(database, null, "%", new String[] {"TABLE", "VIEW"}));
        print("columns", meta.getColumns(database, null, "%", "%"));
        print("procedures", meta.getProcedures(database, null, "%"));
        for (String table : List.of("every", "parent", "child")) {
            print("primary", meta.getPrimaryKeys(database, null, table));
            print("imported", meta.getImportedKeys(database, null, table));
            print("exported", meta.getExportedKeys(database, null, table));
            print("indexes", meta.getIndexInfo(database, null, table, false, true));
        }
    }

    static void read(Connection connection) throws SQLException {
        connection.createStatement().execute("SET time_zone = '+00:00'");
        try (PreparedStatement query = connection.prepareStatement("SELECT * FROM every WHERE id >= ? ORDER BY id")) {
            query.setLong(1, 1);
            query.setMaxRows(10);
            query.setFetchSize(1);
            ResultSet rows = query.executeQuery();
            ResultSetMetaData meta = rows.getMetaData();
            for (int i = 1; i <= meta.getColumnCount(); i++) {
                System.out.println(List.of(meta.getTableName(i), meta.getColumnName(i), meta.getColumnTypeName(i), meta.getColumnClassName(i),
                    meta.getPrecision(i), meta.getScale(i), meta.isNullable(i), meta.isSigned(i)));
            }
            print("rows", rows);
        }
    }

    static void write(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO bytewise (a) VALUES (?)")) {
            for (String ending : List.of("no", "yes")) {
                insert.setString(1, ending);
                insert.addBatch();
                insert.addBatch();
                insert.executeBatch();
                if (ending.equals("yes")) connection.commit(); else connection.rollback();
            }
        }
        print("written", connection.createStatement().executeQuery("SELECT a FROM bytewise"));
    }

    /** Sorts the rows, and leaves out estimates. */
    static void print(String title, ResultSet rows) throws SQLException {
        List<String> lines = new ArrayList<>();
        ResultSetMetaData meta = rows.getMetaData();
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|", title + ": ", "");
            for (int i = 1; i <= meta.getColumnCount(); i++) {
                if (!meta.getColumnLabel(i).equals("CARDINALITY")) line.add(rows.getString(i));
            }
            lines.add(line.toString());
        }
        lines.stream().sorted().forEach(System.out::println);
    }
}
