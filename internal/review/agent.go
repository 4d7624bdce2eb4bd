package review

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// agentRow is the way to one agent's page, and to halting it.
type agentRow struct {
	Link
	Asker   string
	Source  approval.Source
	Open    int
	Blocked bool
	HaltURL string
}

func agentRowsOf(agents []relay.Agent) (rows []agentRow) {
	for _, agent := range agents {
		halt := agentPlace(&agent.Question)
		halt.View = haltView
		rows = append(rows, agentRow{agentLink(&agent.Question), agent.Profile().Asker, agent.Source, agent.Open, agent.Blocked, halt.URL()})
	}
	return rows
}

// agentPart is what an agent's page has beside the list of what is open.
type agentPart struct {
	agentRow
	Owner          string
	InForce, Ended []standingRow
	Recent         []pastRow
	Since          string // of the recent rows, if there may be earlier ones
}

// haltPage says what a block would refuse, before anybody can press it.
type haltPage struct {
	Visitor *Account
	agentPart
	Notice  *Notice
	Action  string
	Refuses int
	Note    noteField
	Buttons []button
}

func (h *Handler) showAgent(ctx context.Context, v visit, at place, status int) {
	agent, err := h.cfg.Relay.Agent(ctx, v.Person, at.Agent, maxRows)
	if errors.Is(err, relay.ErrNotFound) {
		WriteResult(v.w, http.StatusNotFound, Result{
			Notice:  Notice{Neutral, "This agent’s page is not available", "It is for the named approvers of the routes that the agent can take. Nothing was blocked."},
			Visitor: v.account, Typed: v.form.Reason, Links: []Link{backTo(inboxURL)},
		})
		return
	}
	if err != nil {
		v.unavailable(err)
		return
	}
	own := place{Agent: at.Agent}
	part := agentPart{agentRow: agentRowsOf([]relay.Agent{agent.Agent})[0], Owner: agent.Owner, InForce: v.standingRowsOf(agent.Inbox.Standing, own)}
	if at.View == haltView {
		write(v.w, status, haltView, haltPage{
			Visitor: v.account, agentPart: part, Notice: v.notice(), Action: at.URL(), Refuses: agent.Blocks.Refuses,
			Note: noteField{v.form.Reason, "It goes to the audit log."}, Buttons: blockButtons(agent.Blocks, own.fields()),
		})
		return
	}
	part.Ended, part.Recent, part.Since = v.standingRowsOf(agent.Inbox.Ended, own), pastRowsOf(agent.History.Rows), sinceOf(&agent.History)
	page := inboxPageOf(&agent.Inbox, v, own)
	page.Agent = &part
	write(v.w, status, "inbox", page)
}

// blockButtons each send these fields too, which name the agent unless the form is a request's.
func blockButtons(offers relay.BlockOffers, fields url.Values) (buttons []button) {
	effect := "It has nothing open to refuse now."
	if offers.Refuses > 0 {
		effect = "Refuses " + count(offers.Refuses, "open request") + " now."
	}
	for _, length := range offers.Spans {
		fields.Set("block", string(length))
		buttons = append(buttons, pressButton(approval.Deny, fields, "Block for "+span(length.Length()), effect))
	}
	return buttons
}
