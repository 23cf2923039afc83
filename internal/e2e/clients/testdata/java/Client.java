import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Queries the table orders through Pinot's JDBC driver, which finds its broker through the controller. */
public class Client {
  public static void main(String[] args) throws SQLException {
    DriverManager.registerDriver(new org.apache.pinot.client.PinotDriver()); // it does not register itself
    try (Connection connection = DriverManager.getConnection("jdbc:pinot://" + System.getenv("ADDRESS"), "ada", "secret")) {
      valuesKeepTheirTypes(connection);
      parametersAreBound(connection);
      metadataListsTablesAndColumns(connection);
      errorsThrow(connection);
    } catch (Throwable fault) {
      fault.printStackTrace();
      System.exit(1);
    }
    System.exit(0); // the driver leaves threads running
  }

  static void valuesKeepTheirTypes(Connection connection) throws SQLException {
    ResultSet rows = connection.createStatement().executeQuery("SELECT * FROM orders ORDER BY placed");
    expect(true, rows.next());
    expect(9007199254740993L, rows.getLong("id"));
    expect("Troms\u00f8", rows.getString("city"));
    expect(true, rows.getBoolean("paid"));
    expect(1.5, rows.getDouble("weight"));
    expect(new BigDecimal("19.99"), rows.getBigDecimal("price"));
    expect("00ff", HexFormat.of().formatHex(rows.getBytes("digest")));
    expect(Timestamp.valueOf("2026-05-21 13:47:47.25"), Timestamp.valueOf(rows.getString("placed")));
    expect(Types.INTEGER, rows.getMetaData().getColumnType(rows.findColumn("items")));
  }

  static void parametersAreBound(Connection connection) throws SQLException {
    PreparedStatement statement = connection.prepareStatement("SELECT id FROM orders WHERE city = ? AND items > ?");
    statement.setString(1, "L'Aquila");
    statement.setInt(2, 2);
    expect(List.of("3"), column(statement.executeQuery(), "id"));
  }

  static void metadataListsTablesAndColumns(Connection connection) throws SQLException {
    expect(List.of("orders"), column(connection.getMetaData().getTables(null, null, null, null), "TABLE_NAME"));
    List<String> columns = column(connection.getMetaData().getColumns(null, null, "orders", null), "COLUMN_NAME");
    expect(true, columns.containsAll(List.of("id", "items", "placed")));
  }

  static void errorsThrow(Connection connection) {
    try {
      connection.createStatement().executeQuery("SELECT cty FROM orders");
      throw new AssertionError("an unknown column is accepted");
    } catch (SQLException refusal) {
      expect(true, refusal.getCause().toString().contains("UnknownColumnError"));
    }
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) {
      values.add(rows.getString(name));
    }
    return values;
  }

  static void expect(Object want, Object got) {
    if (!want.equals(got)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }
}
