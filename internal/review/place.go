package review

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

// place is one of a named approver's pages. They all have the inbox's path, and differ in their
// query, since an agent's name may hold anything. The zero value is the inbox itself.
type place struct {
	View string
	// Agent with a Source or a Request is an agent's page. With only a Name it filters the
	// inbox, as Run does.
	Agent  relay.AgentRef
	Run    string
	Before journal.Closing // in the recent view
}

// The views, besides the list of what is open.
const (
	standingView = "in-force"
	recentView   = "recent"
	agentsView   = "agents"
	haltView     = "halt" // of one agent
)

func placeOf(r *http.Request) place {
	query := r.URL.Query()
	p := place{View: query.Get("view"), Agent: agentIn(query), Run: query.Get("run")}
	var at int64
	_, err := fmt.Sscanf(query.Get("before"), "%d_%d", &at, &p.Before.Seq)
	if err == nil {
		p.Before.At = time.UnixMicro(at)
	}
	return p
}

func agentIn(fields url.Values) relay.AgentRef {
	return relay.AgentRef{Source: approval.Source(fields.Get("source")), Name: fields.Get("agent"), Request: fields.Get("of")}
}

func (p place) isAgent() bool { return p.Agent.Source != "" || p.Agent.Request != "" }

func (p place) fields() url.Values {
	all := map[string]string{"view": p.View, "source": string(p.Agent.Source), "agent": p.Agent.Name, "of": p.Agent.Request, "run": p.Run}
	if !p.Before.At.IsZero() {
		all["before"] = fmt.Sprintf("%d_%d", p.Before.At.UnixMicro(), p.Before.Seq)
	}
	fields := url.Values{}
	for name, value := range all {
		if value != "" {
			fields.Set(name, value)
		}
	}
	return fields
}

// query is empty, or starts with "?".
func (p place) query() string {
	if fields := p.fields(); len(fields) > 0 {
		return "?" + fields.Encode()
	}
	return ""
}

// URL leads there from any page.
func (p place) URL() string { return inboxURL + p.query() }

// fitsURL keeps an address short enough to come back to after signing in.
func (p place) fitsURL() bool { return len(p.query()) < maxReturnPath-len("&view="+haltView) }

// agentPlace is the page of a question's agent. One whose name cannot stand in an address is
// reached through the request.
func agentPlace(q *approval.Question) place {
	byName := place{Agent: relay.AgentRef{Source: q.Source, Name: q.Agent}}
	if q.ID == "" || byName.fitsURL() && q.AgentKey == (approval.CallKey{}) && !safetext.Masked(q.Agent) {
		return byName
	}
	return place{Agent: relay.AgentRef{Request: q.ID}}
}

// agentLink is empty for a question that names no agent.
func agentLink(q *approval.Question) Link {
	if q.Agent == "" {
		return Link{}
	}
	return Link{shortName(q.Agent), agentPlace(q).URL()}
}

// runLink leads to the inbox for one run, unless the names are too long for that.
func runLink(agent, run string) Link {
	link := Link{Label: shortName(run)}
	if to := (place{Agent: relay.AgentRef{Name: agent}, Run: run}); to.fitsURL() {
		link.URL = to.URL()
	}
	return link
}
