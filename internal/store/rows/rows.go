// Package rows reads the store's tables in bounded memory, for the store and its history.
package rows

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"strings"
)

// A page is at most maxPageRows rows, and ends early once it holds pageBytes.
const (
	firstPageRows = 64
	maxPageRows   = 2048
	pageBytes     = 2 << 20
)

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Source is somewhere to run the SQL that the dialects share.
type Source struct {
	Querier
	Translate func(shared string) string
}

// Row is a pointer to a T that holds one row of a query, still encoded.
type Row[T any] interface {
	*T
	// Columns returns where the query's columns go, in order. The first is an *int64, the row's key.
	Columns() []any
}

// Key is the row of a query that selects only a key.
type Key int64

// Columns implements Row.
func (k *Key) Columns() []any { return []any{(*int64)(k)} }

// Record is the row of a query that selects a key and one record.
type Record struct {
	Key   int64
	Bytes []byte
}

// Columns implements Row.
func (r *Record) Columns() []any { return []any{&r.Key, &r.Bytes} }

// All returns every row of a query that is known to have few.
func All[T any, R Row[T]](ctx context.Context, from Source, query string, args ...any) ([]T, error) {
	items, _, err := read[T, R](ctx, from, math.MaxInt, query, args...)
	return items, err
}

// Keys is All for a query that selects only a key.
func Keys(ctx context.Context, from Source, query string, args ...any) ([]int64, error) {
	found, err := All[Key](ctx, from, query, args...)
	keys := make([]int64, len(found))
	for i, key := range found {
		keys[i] = int64(key)
	}
	return keys, err
}

// Pages yields the rows whose keys follow after, a page at a time. An error is the
// last item. The query must order by the key, and have {after} wherever the last key
// seen belongs; Pages adds the LIMIT.
//
// Each page is a read of its own, which has ended before it is yielded. However long
// the history and however slow the consumer, memory stays bounded, and no open read
// keeps SQLite from rewinding its log or PostgreSQL from vacuuming.
func Pages[T any, R Row[T]](ctx context.Context, from Source, after int64, query string, args ...any) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for after, limit := after, firstPageRows; ; {
			next := fmt.Sprint(strings.ReplaceAll(query, "{after}", fmt.Sprint(after)), " LIMIT ", limit)
			page, size, err := read[T, R](ctx, from, pageBytes, next, args...)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				return
			}
			after = *R(&page[len(page)-1]).Columns()[0].(*int64)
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

// read returns the rows of a query, up to the first that reaches maxBytes. It
// also returns their size.
func read[T any, R Row[T]](ctx context.Context, from Source, maxBytes int, query string, args ...any) (items []T, size int, err error) {
	rows, err := from.QueryContext(ctx, from.Translate(query), args...)
	if err != nil {
		return nil, 0, fmt.Errorf("read the database: %w", err)
	}
	defer rows.Close()
	var item T
	columns := R(&item).Columns()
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

// List writes one or more numbers for an IN clause: the dialects share no list parameter.
func List[T ~int64](numbers []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}
