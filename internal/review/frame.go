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
	Pressed *standingRow // what the visitor's press made or ended, which the page does not list again
}

type tab struct {
	Link
	Count   int
	Current bool
}

func frameOf(inbox *relay.Inbox, v visit, at place) frame {
	f := frame{Visitor: v.account, Title: "Inbox", Waiting: inbox.Waiting, Here: at.URL(), Notice: v.notice()}
	all := slices.Concat(inbox.Standing, inbox.Ended)
	if i := slices.IndexFunc(all, v.pressed); i >= 0 {
		f.Pressed = new(standingRowOf(&all[i], at))
	} else if v.form.End != "" && f.Notice == nil {
		f.Notice = &Notice{Neutral, "It is not in force", "This grant or block ended long ago, or is not on any of your routes."}
	}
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

func (v visit) pressed(a relay.StandingView) bool { return a.ID == v.standing }

// notice tells, on a page of the inbox, why there is no result of the visitor's press.
func (v visit) notice() *Notice {
	switch {
	case v.rejected != "":
		return new(nothingDecided(v.rejected))
	case v.key == "" && v.r.URL.Query().Has(pressQuery):
		return &Notice{Neutral, "The result of that press is no longer kept", "This is how things stand now. Recent lists what has closed."}
	}
	return nil
}
