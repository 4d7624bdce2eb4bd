package review

import (
	"slices"

	"gaterelay/relay"
)

// frame is what each of a named approver's pages has at its top.
type frame struct {
	Visitor *Account
	Title   string
	Waiting int // requests that need this person, whatever the page shows
	Tabs    []tab
	Here    string // the page's own address, without a press
	Notice  *Notice
}

type tab struct {
	Link
	Count   int
	Current bool
}

func frameOf(inbox *relay.Inbox, v visit, at place) frame {
	f := frame{Visitor: v.account, Title: "Inbox", Waiting: inbox.Waiting, Here: at.URL(), Notice: v.noticeIn(inbox)}
	for _, t := range []struct {
		label, view string
		count       int
	}{{"Open", "", inbox.AllOpen}, {"In force", standingView, inbox.InForce}, {"Recent", recentView, 0}, {"Agents", agentsView, 0}} {
		current := at.View == t.view && !at.isAgent()
		if current {
			f.Title = t.label
		}
		f.Tabs = append(f.Tabs, tab{Link{t.label, place{View: t.view}.URL()}, t.count, current})
	}
	return f
}

// noticeIn tells, on a page of the inbox, what has become of the visitor's press.
func (v visit) noticeIn(inbox *relay.Inbox) *Notice {
	all := slices.Concat(inbox.Standing, inbox.Ended)
	switch i := slices.IndexFunc(all, func(a relay.StandingView) bool { return a.ID == v.standing }); {
	case v.rejected != "":
		return new(nothingDecided(v.rejected))
	case i >= 0:
		return new(standingNews(&all[i]))
	case v.form.End != "":
		return &Notice{Neutral, "It is not in force", "This grant or block ended long ago, or is not on any of your routes."}
	case v.key == "" && v.r.URL.Query().Has(pressQuery):
		return &Notice{Neutral, "The result of that press is no longer kept", "This is how things stand now. Recent lists what has closed."}
	}
	return nil
}
