package store

import (
	"strconv"
	"strings"
)

// rowsPerInsert are the sizes of an INSERT, largest first. Several rows in one statement
// cost both databases much less than a statement each, and with few sizes all stay prepared.
var rowsPerInsert = [...]int{16, 4, 1}

// table turns records into new rows. Passing a value costs about as much as storing it, and
// neighbouring rows agree in many columns, so a statement passes those once for all its rows.
type table[R any] struct {
	name string
	// sharedColumns are those in which rows that are alike agree, and ownColumns are the rest.
	sharedColumns, ownColumns []string
	alike                     func(a, b *R) bool
	// shared and own add a record's values for those columns to a script.
	shared, own func(s *script, record *R)

	inserts [len(rowsPerInsert)]string
}

// withSQL completes a table with the statements that insert its rows.
func (t table[R]) withSQL() *table[R] {
	own := strings.Repeat(`, ?`, len(t.ownColumns))
	first := `(?` + strings.Repeat(`, ?`, len(t.sharedColumns)-1) + own + `)`
	var again []string
	for i := range t.sharedColumns {
		again = append(again, `?`+strconv.Itoa(i+1))
	}
	further := `, (` + strings.Join(again, `, `) + own + `)`
	columns := strings.Join(t.sharedColumns, `, `) + `, ` + strings.Join(t.ownColumns, `, `)
	for i, rows := range rowsPerInsert {
		t.inserts[i] = `INSERT {or rollback} INTO ` + t.name + ` (` + columns + `) VALUES ` + first + strings.Repeat(further, rows-1)
	}
	return &t
}

// insert adds to a script the statements that store records.
func (t *table[R]) insert(s *script, records []R) {
	for len(records) > 0 {
		alike := 1
		for alike < len(records) && t.alike(&records[0], &records[alike]) {
			alike++
		}
		for i, rows := range rowsPerInsert {
			for ; alike >= rows; alike, records = alike-rows, records[rows:] {
				t.shared(s, &records[0])
				for row := range rows {
					t.own(s, &records[row])
				}
				s.run(t.inserts[i])
			}
		}
	}
}
