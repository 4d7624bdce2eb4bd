package relay

// changes is what the next commit will write. It holds pointers, so a record that
// changes many times before a commit is written once, as it stands at the end.
type changes struct {
	added, changed dirty[Held]
	postings       dirty[Posting]
	answers        dirty[StandingAnswer]

	finishedPostings, endedAnswers []int64
	events                         []Event

	// binding is false while all of it is provisional.
	binding bool
}

// dirty is a set of records, in the order in which they were added.
type dirty[T any] struct {
	records []*T
	has     map[*T]bool
}

func (d *dirty[T]) add(record *T) {
	if d.has == nil {
		d.has = map[*T]bool{}
	}
	if !d.has[record] {
		d.has[record] = true
		d.records = append(d.records, record)
	}
}

// drain appends a snapshot of each record in a set, and empties the set.
func drain[T, Snapshot any](d *dirty[T], snapshots []Snapshot, snapshot func(*T) Snapshot) []Snapshot {
	for _, record := range d.records {
		snapshots = append(snapshots, snapshot(record))
		delete(d.has, record)
	}
	d.records = Emptied(d.records)
	return snapshots
}

func copyOf[T any](record *T) T { return *record }

// Emptied returns a slice for reuse, unless a rare large use has made it large.
func Emptied[T any](s []T) []T {
	const worthKeeping = 256
	if clear(s); cap(s) > worthKeeping {
		return nil
	}
	return s[:0]
}

func (c *changes) empty() bool {
	return !c.binding && len(c.added.records)+len(c.postings.records) == 0
}

// cut moves the changes into an empty batch, and starts afresh.
func (c *changes) cut(b *Batch) {
	b.Added, b.Changed = drain(&c.added, b.Added, (*Held).Request), drain(&c.changed, b.Changed, (*Held).Request)
	b.Postings, b.StandingAnswers = drain(&c.postings, b.Postings, copyOf), drain(&c.answers, nil, copyOf)
	b.Finished, b.EndedAnswers, b.Provisional = c.finishedPostings, c.endedAnswers, !c.binding
	b.Events, c.events = c.events, b.Events
	c.finishedPostings, c.endedAnswers, c.binding = nil, nil, false
}

// reset empties a batch that has been written, and keeps its room for the next.
func (b *Batch) reset() {
	*b = Batch{Added: Emptied(b.Added), Changed: Emptied(b.Changed), Postings: Emptied(b.Postings), Events: Emptied(b.Events)}
}

// The methods below add to the next commit. The lock is held.

func (j *Journal) gather() *changes {
	j.gathered.binding = true
	return &j.gathered
}

func (j *Journal) add(r *Held) { j.gather().added.add(r) }

// Save records a change to a request's Status.
func (j *Journal) Save(r *Held) {
	if c := j.gather(); !c.added.has[r] {
		c.changed.add(r)
	}
}

// Audit adds an event about a request, in the same transaction as the changes around it.
func (j *Journal) Audit(r *Held, event Event) { j.auditSeq(r.Seq, event) }

func (j *Journal) auditSeq(request int64, event Event) {
	event.Request, event.At = request, j.now
	c := j.gather()
	c.events = append(c.events, event)
}

// SavePosting records a new or changed message.
func (j *Journal) SavePosting(p *Posting) { j.gather().postings.add(p) }

// FinishPosting deletes the record of a message that can change no more.
func (j *Journal) FinishPosting(p *Posting) {
	c := j.gather()
	c.finishedPostings = append(c.finishedPostings, p.ID)
}

func (j *Journal) saveAnswer(a *StandingAnswer) { j.gather().answers.add(a) }

func (j *Journal) endAnswer(a *StandingAnswer) {
	c := j.gather()
	c.endedAnswers = append(c.endedAnswers, a.ID)
}
