package store

import "strings"

// rowsPerInsert are the sizes of an INSERT, largest first. Several rows in one statement
// cost both databases much less than a statement each, and with few sizes all stay prepared.
var rowsPerInsert = [...]int{16, 4, 1}

// table is where new rows go, with the SQL that inserts them.
type table struct {
	columns int
	inserts [len(rowsPerInsert)]string
}

func newTable(name string, columns ...string) *table {
	t := &table{columns: len(columns)}
	row := `(?` + strings.Repeat(`, ?`, len(columns)-1) + `)`
	for i, rows := range rowsPerInsert {
		t.inserts[i] = `INSERT {or rollback} INTO ` + name + ` (` + strings.Join(columns, `, `) + `) VALUES ` + row + strings.Repeat(`, `+row, rows-1)
	}
	return t
}

// insert appends the statements that add rows, whose values follow each other in one list.
func (t *table) insert(steps []statement, values []any) []statement {
	for i, rows := range rowsPerInsert {
		for n := rows * t.columns; len(values) >= n; values = values[n:] {
			steps = append(steps, statement{t.inserts[i], values[:n]})
		}
	}
	return steps
}
