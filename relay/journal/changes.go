package journal

import "gaterelay/internal/approval"

// changes is what the next commit will write. It holds pointers, so a record that
// changes many times before a commit is written once, as it stands at the end.
type changes struct {
	added, changed, rerouted dirty[approval.Request]
	postings                 dirty[approval.Posting]
	answers                  dirty[approval.StandingAnswer]

	finishedPostings, endedAnswers []int64
	events                         []approval.Event

	restoreNoted bool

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

// snapshots copies each record as it stands.
func (d *dirty[T]) snapshots() []T {
	copies := make([]T, len(d.records))
	for i, record := range d.records {
		copies[i] = *record
	}
	return copies
}

func (c *changes) empty() bool {
	return !c.binding && len(c.added.records)+len(c.postings.records) == 0
}

// cut returns the changes as a batch, and starts afresh.
func (c *changes) cut() *Batch {
	b := &Batch{
		Added: c.added.snapshots(), Changed: c.changed.snapshots(), Rerouted: c.rerouted.snapshots(),
		Postings: c.postings.snapshots(), Finished: c.finishedPostings,
		StandingAnswers: c.answers.snapshots(), EndedAnswers: c.endedAnswers,
		Events: c.events, RestoreNoted: c.restoreNoted, Provisional: !c.binding,
	}
	*c = changes{}
	return b
}

// The methods below add to the next commit. The lock is held.

func (j *Journal) gather() *changes {
	j.gathered.binding = true
	return &j.gathered
}

// Add records a new request.
func (j *Journal) Add(r *approval.Request) { j.gather().added.add(r) }

// Save records a change to a request's Status.
func (j *Journal) Save(r *approval.Request) {
	if c := j.gather(); !c.added.has[r] {
		c.changed.add(r)
	}
}

// SaveRoute records that a request has another Route.
func (j *Journal) SaveRoute(r *approval.Request) { j.gather().rerouted.add(r) }

// NoteRestore records that the engine has dealt with a restored Snapshot.
func (j *Journal) NoteRestore() { j.gather().restoreNoted = true }

// Audit adds an event about the request with a Seq, in the same transaction as the changes
// around it. With zero, the event belongs to no request.
func (j *Journal) Audit(request int64, event approval.Event) {
	event.Request, event.At = request, j.now
	c := j.gather()
	c.events = append(c.events, event)
}

// SavePosting records a new or changed message.
func (j *Journal) SavePosting(p *approval.Posting) { j.gather().postings.add(p) }

// FinishPosting deletes the record of a message that can change no more.
func (j *Journal) FinishPosting(p *approval.Posting) {
	c := j.gather()
	c.finishedPostings = append(c.finishedPostings, p.ID)
}

// SaveAnswer records a new or changed grant or block.
func (j *Journal) SaveAnswer(a *approval.StandingAnswer) { j.gather().answers.add(a) }

// DeleteAnswer deletes the record of a grant or block.
func (j *Journal) DeleteAnswer(a *approval.StandingAnswer) {
	c := j.gather()
	c.endedAnswers = append(c.endedAnswers, a.ID)
}
