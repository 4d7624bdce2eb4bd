package store

import "gaterelay/relay"

// These layouts are the stored format. Changing one takes a migration; the
// fixture in testdata fails the tests otherwise.

func questionLayout(c *codec, r *relay.Request) {
	text(c, &r.ID)
	text(c, &r.Source)
	text(c, &r.Agent)
	text(c, &r.Run)
	text(c, &r.Tool)
	list(c, &r.Findings, func(c *codec, f *relay.Finding) {
		text(c, &f.RuleID)
		text(c, &f.Action)
		text(c, &f.Detail)
	})
	text(c, &r.Preview)
	optional(c, &r.Network, func(c *codec, n *relay.Network) {
		text(c, &n.Host)
		text(c, &n.Domain)
		number(c, &n.Port)
		text(c, &n.Protocol)
		text(c, &n.Method)
		text(c, &n.Path)
		text(c, &n.Zone)
	})
	list(c, &r.Outcomes, text)
	instant(c, &r.ExpiresAt)
	digest(c, r.Fingerprint[:])
	instant(c, &r.ReceivedAt)
}

func statusLayout(c *codec, s *relay.Status) {
	text(c, &s.State)
	instant(c, &s.ClosedAt)
	instant(c, &s.KeepUntil)
	text(c, &s.Cause)
	text(c, &s.Note)
	list(c, &s.Votes, func(c *codec, v *relay.Vote) {
		text(c, &v.By)
		text(c, &v.Outcome)
	})
	optional(c, &s.Decision, func(c *codec, d *relay.Decision) {
		text(c, &d.Outcome)
		text(c, &d.Rule)
		list(c, &d.By, text)
		text(c, &d.Reason)
		text(c, &d.Result)
		text(c, &d.Cause)
		flag(c, &d.Noticed)
		flag(c, &d.UnderWay)
	})
	text(c, &s.Charged)
	flag(c, &s.Acknowledged)
	flag(c, &s.Refused)
	flag(c, &s.FellBack)
	flag(c, &s.Escalated)
	text(c, &s.LinkTrust)
	number(c, &s.Revision)
}

func routeLayout(c *codec, route **relay.Route) {
	optional(c, route, func(c *codec, r *relay.Route) {
		text(c, &r.Name)
		list(c, &r.To, targetLayout)
		list(c, &r.Fallback, targetLayout)
		flag(c, &r.Brief)
		number(c, &r.RemindAfter)
		number(c, &r.EscalateAfter)
		list(c, &r.EscalateTo, targetLayout)
		list(c, &r.Approvers, text)
		number(c, &r.Quorum)
	})
}

func targetLayout(c *codec, t *relay.Target) {
	text(c, &t.Platform)
	text(c, &t.Channel)
	list(c, &t.Mentions, text)
}

func secretsLayout(c *codec, s *relay.Secrets) {
	text(c, &s.Link)
	digest(c, s.PageDigest[:])
	text(c, &s.ReviewURL)
	text(c, &s.DecisionURL)
	text(c, &s.Token)
	text(c, &s.InboundSecret)
}

// bindingLayout is what ties sealed secrets to their row.
func bindingLayout(c *codec, r *relay.Request) {
	number(c, &r.Seq)
	text(c, &r.ID)
}

func postingLayout(c *codec, p *relay.Posting) {
	number(c, &p.ID)
	text(c, &p.Key)
	text(c, &p.Kind)
	text(c, &p.To.Platform)
	text(c, &p.To.Channel)
	list(c, &p.Members, number)
	list(c, &p.Mentions, text)
	list(c, &p.More, func(c *codec, t *relay.Tally) {
		text(c, &t.Rule)
		text(c, &t.Outcome)
		text(c, &t.Result)
		number(c, &t.Count)
	})
	flag(c, &p.Attempted)
	text(c, &p.Ref.Channel)
	text(c, &p.Ref.ID)
	instant(c, &p.PostedAt)
	number(c, &p.Shown)
	flag(c, &p.Minimal)
	flag(c, &p.Deleted)
	flag(c, &p.Frozen)
	number(c, &p.Reminders)
	instant(c, &p.RemindedAt)
}
