// The order of a result's values, which come as text.

const collator = new Intl.Collator("en", { sensitivity: "base" });

const compareBytes = (a, b) => (a > b) - (a < b);

// compareNumbers is exact where a BIGINT or a DECIMAL has more digits than a double.
function compareNumbers(a, b) {
  if (Number(a) !== Number(b) || /e/i.test(a + b)) return Number(a) - Number(b);
  const scaled = (text) => {
    const [whole, fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(a.length + b.length, "0"));
  };
  return compareBytes(scaled(a), scaled(b));
}

// A TIME may be negative, or have three digits of hours. Without its colons it is a number of the same order.
function compareTemporals(a, b) {
  return /^-?\d+:/.test(a) ? compareNumbers(a.replaceAll(":", ""), b.replaceAll(":", "")) : compareBytes(a, b);
}

const comparisons = { number: compareNumbers, temporal: compareTemporals, binary: compareBytes };

// sortedRows orders by a column, counted from 1, and falling if that is negative. NULL is the least, as in MySQL.
export function sortedRows(columns, rows, by) {
  const i = Math.abs(by) - 1;
  if (!columns[i]) return rows;
  const compare = comparisons[columns[i].kind] ?? collator.compare;
  const rising = (a, b) => (a === null || b === null ? (b === null) - (a === null) : compare(a, b));
  return rows.toSorted((a, b) => Math.sign(by) * rising(a[i], b[i]));
}
