package relay

// pageSize is how many requests in a row share an entry of a ByRequest's map.
const pageSize = 16

// ByRequest is a map from requests to what a part of the engine knows of them. Requests come
// and go roughly in order, so it keeps neighbours together, which takes a third of the memory
// of a plain map and is quicker to search. The zero value is empty.
type ByRequest[T any] struct{ pages map[int64]*[pageSize]*T }

// Get returns the request's value, or nil.
func (m *ByRequest[T]) Get(r *Held) *T {
	if page := m.pages[r.Seq/pageSize]; page != nil {
		return page[r.Seq%pageSize]
	}
	return nil
}

// Set gives the request a value that is not nil.
func (m *ByRequest[T]) Set(r *Held, value *T) {
	if m.pages == nil {
		m.pages = map[int64]*[pageSize]*T{}
	}
	page := m.pages[r.Seq/pageSize]
	if page == nil {
		page = new([pageSize]*T)
		m.pages[r.Seq/pageSize] = page
	}
	page[r.Seq%pageSize] = value
}

// Delete forgets the request.
func (m *ByRequest[T]) Delete(r *Held) {
	if page := m.pages[r.Seq/pageSize]; page != nil {
		if page[r.Seq%pageSize] = nil; *page == [pageSize]*T{} {
			delete(m.pages, r.Seq/pageSize)
		}
	}
}
