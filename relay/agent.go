package relay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay/journal"
)

// AgentRef says which agent is meant: the one with a source and a name, or else the one that
// made a request. Only the second can mean an agent whose name is masked.
type AgentRef struct {
	Source  approval.Source
	Name    string
	Request string // an ID
}

// Agent is one agent, as a named approver sees it.
type Agent struct {
	// Question holds only what tells the agent from others: see identityOf.
	approval.Question
	Open    int  // its open requests that the person may decide
	Blocked bool // on any of the person's routes
}

// AgentView is all that one named approver may see of an agent, and do about it.
type AgentView struct {
	Agent
	Owner   string
	Inbox   Inbox // with only its requests, grants and blocks
	History History
	Blocks  BlockOffers
}

// agentID is equal for the questions of one agent, whatever masking made of its name.
type agentID struct {
	source approval.Source
	name   string
	key    approval.CallKey
}

func agentOf(q *approval.Question) agentID { return agentID{q.Source, q.Agent, q.AgentKey} }

// identityOf returns a question without its call. The ID stays, as a way to refer to the agent.
func identityOf(q *approval.Question) approval.Question {
	return approval.Question{ID: q.ID, Source: q.Source, Guard: q.Guard, Agent: q.Agent, AgentKey: q.AgentKey}
}

// noteAgent sets a question's AgentKey if it needs one, given the question as it was sent.
func (r *Relay) noteAgent(q, sent *approval.Question) {
	if q.Agent != sent.Agent || safetext.Masked(q.Agent) {
		q.AgentKey = r.cfg.HashKey.Agent(sent)
	}
}

// findAgent returns the agent that a person means, and the route of the request by which they
// named it, if they did. It is called without the lock.
func (r *Relay) findAgent(ctx context.Context, p approval.Person, ref AgentRef) (approval.Question, *approval.Route, error) {
	if ref.Request != "" {
		found, err := r.look(ctx, []Ballot{{Visit: Visit{ID: ref.Request, Person: p}}})
		if err != nil {
			return approval.Question{}, nil, err
		}
		request := &found[0].Request
		if request.Agent == "" || request.State != approval.Open && !r.stillNames(request, p) {
			return approval.Question{}, nil, ErrNotFound
		}
		return identityOf(&request.Question), request.Route, nil
	}
	sent := approval.Question{Source: ref.Source, Agent: ref.Name}
	if ref.Name == "" || safetext.Masked(ref.Name) || r.attachGuard(&sent) != nil || !r.namedFor(&sent, p) {
		return approval.Question{}, nil, ErrNotFound
	}
	agent, _ := sent.Masked(approval.Secrets{})
	r.noteAgent(&agent, &sent)
	return agent, nil, nil
}

// namedFor reports whether a route of an agent's source names the person, or one of its open
// requests does. It takes the lock.
func (r *Relay) namedFor(agent *approval.Question, p approval.Person) (named bool) {
	policy := r.cfg.Policy()
	if slices.ContainsFunc(slices.Concat(policy.RoutesOf(agent.Source), policy.RoutesOfAgent(agent.Source, agent.Agent)), namesAtLast(p)) {
		return true
	}
	r.rt.Journal.Read(func(now time.Time) {
		named = slices.ContainsFunc(r.namedBy(p, now), func(e *entry) bool { return agentOf(&e.Question) == agentOf(agent) })
	})
	return named
}

// Agent returns what a person's routes cover of one agent, which need never have asked. The error
// is ErrNotFound unless a route of its source names them.
func (r *Relay) Agent(ctx context.Context, p approval.Person, ref AgentRef, maxRows int) (view AgentView, err error) {
	agent, route, err := r.findAgent(ctx, p, ref)
	if err != nil {
		return view, err
	}
	isIts := func(q *approval.Question) bool { return agentOf(q) == agentOf(&agent) }
	err = r.rt.Journal.Record(ctx, func(now time.Time) { // the history must hold what has just closed
		view.Inbox, view.Blocks = r.inboxOf(p, isIts, maxRows, now), r.blockOffers(&agent, route, p)
		if routes := r.standing.routesOfAgent(&agent, route); len(routes) > 0 {
			view.Owner = routes[0].Owner
		}
	})
	if err != nil {
		return view, err
	}
	view.Agent = Agent{agent, view.Inbox.Open, slices.ContainsFunc(view.Inbox.Standing, StandingView.isBlock)}
	view.History, err = r.history(ctx, p, journal.RecentFilter{Source: agent.Source, Agent: agent.Agent}, isIts, ofAnAgent)
	return view, err
}

// Directory is the way to the agents that one named approver may halt.
type Directory struct {
	// Agents have something open, a grant or a block, or asked lately. The busiest come first.
	Agents []Agent
	// Guards are those for which a route names the person, who can reach any of their agents by name.
	Guards []*approval.Profile
}

// Directory lists the agents that a person may have come for.
func (r *Relay) Directory(ctx context.Context, p approval.Person) (d Directory, err error) {
	inbox, err := r.Inbox(p, InboxFilter{MaxRows: 1})
	if err != nil {
		return d, err
	}
	agents := agentSet{}
	for _, agent := range inbox.Agents {
		agents.add(&agent.Question).Open = agent.Open
	}
	for _, a := range slices.Concat(inbox.Standing, inbox.Ended) {
		agent := agents.add(&a.Question)
		agent.Blocked = agent.Blocked || a.isBlock() && a.End == nil
	}
	_, err = r.readClosed(ctx, p, journal.RecentFilter{}, ofAnAgent.requests, func(closed *approval.Request) bool {
		agents.add(&closed.Question)
		return true
	})
	for _, source := range slices.Sorted(maps.Keys(r.guards)) {
		if slices.ContainsFunc(r.cfg.Policy().RoutesOf(source), namesAtLast(p)) {
			d.Guards = append(d.Guards, r.guards[source].Profile())
		}
	}
	d.Agents = agents.sorted()
	return d, err
}

// agentSet gathers the agents of questions.
type agentSet map[agentID]*Agent

func (s agentSet) add(q *approval.Question) *Agent {
	id := agentOf(q)
	if s[id] == nil {
		s[id] = &Agent{Question: identityOf(q)}
	}
	return s[id]
}

// sorted leaves out the requests that name no agent, since they may come from many.
func (s agentSet) sorted() (agents []Agent) {
	for id, agent := range s {
		if id.name != "" {
			agents = append(agents, *agent)
		}
	}
	slices.SortFunc(agents, func(a, b Agent) int {
		return cmp.Or(cmp.Compare(b.Open, a.Open), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
	})
	return agents
}
