package store

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"strings"
)

const (
	// A page is at most maxPageRows rows, and ends early once it holds pageBytes.
	firstPageRows = 64
	maxPageRows   = 2048
	pageBytes     = 2 << 20
)

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// source is somewhere to run the SQL that the dialects share.
type source struct {
	querier
	dialect dialect
}

func (db *DB) source() source { return source{db.pool, db.dialect} }

// row is a pointer to a T that holds one row of a query, still encoded.
type row[T any] interface {
	*T
	// columns returns where the query's columns go, in order. The first is an *int64, the row's key.
	columns() []any
}

// readRows returns the rows of a query, up to the first that reaches maxBytes. It
// also returns their size.
func readRows[T any, R row[T]](ctx context.Context, from source, maxBytes int, query string, args ...any) (items []T, size int, err error) {
	rows, err := from.QueryContext(ctx, from.dialect.translate(query), args...)
	if err != nil {
		return nil, 0, fmt.Errorf("read the database: %w", err)
	}
	defer rows.Close()
	var item T
	columns := R(&item).columns()
	for size < maxBytes && rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return nil, 0, fmt.Errorf("read the database: %w", err)
		}
		items = append(items, item)
		for _, column := range columns {
			switch value := column.(type) {
			case *[]byte:
				size += len(*value)
			case *string:
				size += len(*value)
			}
		}
	}
	if err := rows.Err(); err != nil {
		return nil, 0, fmt.Errorf("read the database: %w", err)
	}
	return items, size, nil
}

// allRows returns every row of a query that is known to have few.
func allRows[T any, R row[T]](ctx context.Context, from source, query string, args ...any) ([]T, error) {
	items, _, err := readRows[T, R](ctx, from, math.MaxInt, query, args...)
	return items, err
}

// pages yields the rows whose keys follow after, a page at a time. An error is the
// last item. The query must order by the key, and have {after} wherever the last key
// seen belongs; pages adds the LIMIT.
//
// Each page is a read of its own, which has ended before it is yielded. However long
// the history and however slow the consumer, memory stays bounded, and no open read
// keeps SQLite from rewinding its log or PostgreSQL from vacuuming.
func pages[T any, R row[T]](ctx context.Context, from source, after int64, query string, args ...any) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for after, limit := after, firstPageRows; ; {
			next := fmt.Sprint(strings.ReplaceAll(query, "{after}", fmt.Sprint(after)), " LIMIT ", limit)
			page, size, err := readRows[T, R](ctx, from, pageBytes, next, args...)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				return
			}
			after = *R(&page[len(page)-1]).columns()[0].(*int64)
			if !yield(page, nil) || size < pageBytes && len(page) < limit {
				return
			}
			limit = nextLimit(len(page), size)
		}
	}
}

// nextLimit is how many rows to ask for after a page. It keeps to about as many as fit,
// since PostgreSQL sends every row that is asked for.
func nextLimit(rows, size int) int {
	if size > pageBytes/2 {
		return rows
	}
	return min(2*rows, maxPageRows)
}

// keyRow is the row of a query that selects only a key.
type keyRow int64

func (r *keyRow) columns() []any { return []any{(*int64)(r)} }

// recordRow is the row of a query that selects a key and one record.
type recordRow struct {
	id     int64
	record []byte
}

func (r *recordRow) columns() []any { return []any{&r.id, &r.record} }

// sqlList writes one or more numbers for an IN clause: the dialects share no list parameter.
func sqlList[T ~int64](numbers []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

// conditions builds the part of a WHERE clause that a filter asks for.
type conditions struct {
	sql  string // each condition with AND before it
	args []any
}

// add appends a condition and its parameters, if it applies.
func (c *conditions) add(applies bool, condition string, args ...any) {
	if applies {
		c.sql += " AND " + condition
		c.args = append(c.args, args...)
	}
}

// addAnyOf adds that a column equals one of the values, if there are any. parameter
// gives a value the type that the column has.
func addAnyOf[T any](c *conditions, column string, values []T, parameter func(T) any) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = parameter(value)
	}
	c.add(len(args) > 0, column+` IN (`+strings.TrimSuffix(strings.Repeat(`?,`, len(args)), `,`)+`)`, args...)
}
