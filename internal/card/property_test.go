package card_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
)

// taint starts every text of the agent's, to show where such text ends up.
const taint = "Ж"

var fragments = []string{
	"`", "```", "``", "\\", "\n", "\r\n", "\t", " ", "**", "||", "> ", "# ", "_", `"`, "<", ">", "&", "<&>",
	"@everyone", "@here", "<!channel>", "<@U0EVIL>", "<@1>", "<@&2>", "<t:1:R>", "https://evil.example.com/x",
	"www.evil.com", "[a](http://e.com)", "<http://e.com|Review>", "://", "\x1b[2J", "\u202e", "\u200b", "\u2028",
	"\x00", "\xff", "😀", "é", "a", "run_sql", taint,
}

var (
	outcomes = []approval.Outcome{approval.Approve, approval.Once, approval.AlwaysRequest, approval.AlwaysHost, approval.Deny, approval.StopRun}
	results  = []approval.Result{approval.Sending, approval.Taken, approval.NotTaken, approval.Unknown}
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) noise() string {
	if g.IntN(4) == 0 {
		return strings.Repeat(pick(g, fragments...), pick(g, 1, 40, 1500))
	}
	var text strings.Builder
	for range pick(g, 0, 1, 3, 20, 200) {
		text.WriteString(pick(g, fragments...))
	}
	return text.String()
}

func (g generator) agentText() string { return pick(g, "", taint, taint+g.noise(), taint+g.noise()) }

// preview is plain text, or JSON that may hold edits and may be cut.
func (g generator) preview() string {
	if g.IntN(3) == 0 {
		return g.agentText()
	}
	args := map[string]any{}
	for range pick(g, 0, 1, 2, 4, 14) {
		switch g.IntN(5) {
		case 0:
			common := g.agentText()
			args["old_string"], args["new_string"] = common+g.agentText()+common, common+pick(g, "!", g.agentText())+common
		case 1:
			args["patch"] = "@@ " + g.agentText() + pick(g, "", "\n-", "\n+") + g.agentText()
		default:
			args[pick(g, "command", "amount", "reason", g.agentText())] = pick[any](g, 20, g.agentText(), g.agentText(), []string{g.agentText(), taint})
		}
	}
	text, _ := json.Marshal(args)
	return string(text[:pick(g, len(text), len(text), g.IntN(len(text)))])
}

// ownWords are the relay's or the operator's, so they carry no taint and no mention.
func (g generator) ownWords() string {
	return strings.Repeat(pick(g, "cause ", "A_B*", "<&>", "`", "https://gate.example.com "), pick(g, 0, 1, 300))
}

func (g generator) request(n int, ordinary bool) approval.Request {
	r := pick(g, gateRequest(n), wardcellRequest(n))
	r.Route = &approval.Route{Brief: g.IntN(2) == 0}
	if !ordinary {
		r.ID = strings.ReplaceAll(g.noise(), taint, "")
		r.Agent, r.Run, r.Note = g.agentText(), g.agentText(), g.ownWords()
		if r.Network != nil {
			r.Network = &approval.Network{
				Host: g.agentText(), Domain: g.agentText(), Port: 65535, Protocol: pick(g, "http", "tcp"),
				Method: g.agentText(), Path: g.agentText(), Zone: g.agentText(),
			}
		} else {
			r.Tool, r.Preview, r.Directory, r.Purpose = g.agentText(), g.preview(), g.agentText(), g.agentText()
			r.Findings = slices.Repeat([]approval.Finding{{RuleID: g.agentText(), Detail: g.agentText()}}, pick(g, 0, 1, 3, 500))
		}
		link := fmt.Sprintf("https://%s/%d?t=", pick(g, "localhost:1", "a.example.com", strings.Repeat("long.", 40)+"com"), n)
		r.Secrets.Link = link + strings.Repeat(pick(g, "k", "k", "&"), pick(g, 1, 43, 512-len(link), 1000-len(link)))
		r.Secrets.ReviewURL = pick(g, "", r.Secrets.Link)
	}
	if hasOwnPage(&r) {
		r.Route.Quorum, r.Route.Owner = pick(g, 0, 2, 12), pick(g, "", "ana@example.com", strings.Repeat("<&>", 50))
		r.Route.Approvers = numbered(pick(g, "a", "group:"+strings.Repeat("<&>", 50))+"%d@example.com", pick(g, 0, 0, 1, 30))
	}
	return r
}

func hasOwnPage(r *approval.Request) bool { return r.Secrets.Link != r.Secrets.ReviewURL }

func (g generator) ruleDecision(rule string) *approval.Decision {
	return &approval.Decision{Outcome: pick(g, outcomes...), Result: pick(g, results...), Rule: rule, Cause: g.ownWords()}
}

// laterStatus is any that a request may reach.
func (g generator) laterStatus(rule string, ownPage bool) approval.Status {
	s := approval.Status{State: pick(g, append(approval.States, approval.Open, approval.Open)...), Cause: g.ownWords(), Note: g.ownWords()}
	people := numbered(pick(g, "a", strings.Repeat("a", 200), "<&>")+"%d@example.com", pick(g, 0, 1, 11))
	for _, by := range people {
		s.Votes = append(s.Votes, approval.Vote{By: by})
	}
	byPeople := func() *approval.Decision {
		d := g.ruleDecision("")
		d.Reason, d.Votes, d.Standing = g.agentText(), s.Votes, pick(g, "", "", approval.Grant, approval.Block)
		return d
	}
	switch g.IntN(3) {
	case 0:
		s.Decision = g.ruleDecision(rule)
	case 1:
		if ownPage {
			s.Decision, s.Objection, s.Overruled = byPeople(), pick(g, nil, byPeople()), pick(g, nil, byPeople())
			s.Made = pick(g, nil, &approval.StandingTerms{Kind: pick(g, approval.Grant, approval.Block), Votes: s.Votes, RunOnly: true, Until: expiry})
		}
	}
	return s
}

// fill takes requests as the relay does: one at least, then while their shares allow.
func fill(chat approval.Chat, room float64, next func(n int) approval.Request) []approval.Request {
	var requests []approval.Request
	packing := approval.Packing{Room: room}
	for len(requests) < 1000 {
		r := next(len(requests))
		share := chat.Share(&r)
		if r.Decision != nil { // a notice says every entry's context
			share.Context = ""
		}
		if !packing.Add(r.Sameness(), share) {
			break
		}
		requests = append(requests, r)
	}
	return requests
}

// repeating returns requests that are repeats of a few calls, each with its own link.
func (g generator) repeating(ordinary bool) func(n int) approval.Request {
	calls := several(pick(g, 1, 2, 8), func(i int) approval.Request {
		r := g.request(i, ordinary)
		r.Call[0] = byte(i + 1)
		r.Examine()
		return r
	})
	return func(n int) approval.Request {
		r := pick(g, calls...)
		ownPage := hasOwnPage(&r)
		if r.Secrets.Link += strconv.Itoa(n); !ownPage {
			r.Secrets.ReviewURL = r.Secrets.Link
		}
		return r
	}
}

func (g generator) message(chat approval.Chat, rule string) approval.Message {
	ordinary := g.IntN(3) == 0
	switch g.IntN(7) {
	case 0:
		m := ask(g.request(0, false))
		m.Escalated = g.IntN(2) == 0
		return m
	case 2:
		return ask(fill(chat, 1, g.repeating(ordinary))...)
	case 5: // calls that differ only in their previews, and at times one that differs in all
		like, oddOne := g.request(0, ordinary), g.IntN(30)
		return ask(fill(chat, 1, func(n int) approval.Request {
			r := g.request(n, ordinary)
			if n != oddOne {
				r.Question, r.Route.Brief = like.Question, false
				r.Preview = pick(g, "ls", taint+g.noise(), g.preview())
			}
			return r
		})...)
	case 3:
		return approval.Message{Kind: approval.Reminder, Requests: several(pick(g, 1, 9), func(n int) approval.Request { return g.request(n, false) })}
	case 4:
		counted := several(pick(g, 1, 300), func(n int) approval.Request { return withInbox(g.request(n, n > 5)) })
		m := ask(fill(chat, 1-approval.CountsRoom-chat.Share(&counted[0]).Entry, func(n int) approval.Request { return g.request(n, true) })...)
		m.Requests, m.Counted, m.Escalated = append(m.Requests, counted...), len(counted), true
		return m
	case 1:
		return ask(fill(chat, 1, func(n int) approval.Request { return g.request(n, ordinary) })...)
	}
	m := approval.Message{Kind: approval.Notice}
	m.Requests = fill(chat, approval.NoticeRoom, func(n int) approval.Request {
		return in(g.request(n, ordinary), pick(g, approval.Open, approval.Decided), g.ruleDecision(rule))
	})
	for range pick(g, 0, 1, 40) {
		m.More = append(m.More, approval.Tally{Rule: rule, Outcome: pick(g, outcomes...), Result: pick(g, results...), Count: 1_000_000})
	}
	return m
}

func wantedLinks(m approval.Message) []string {
	var links []string
	linked := map[approval.CallKey]bool{}
	for i, r := range m.Requests {
		switch {
		case m.Kind != approval.Ask || r.State != approval.Open || r.Decision != nil && r.Decision.Automatic():
		case i >= len(m.Requests)-m.Counted:
			return append(links, "https://relay.example.com/review/")
		case !linked[r.Call]:
			links = append(links, r.Secrets.Link)
			linked[r.Call] = r.SameCall(&r) && hasOwnPage(&r) && len(r.Route.Approvers) > 0
		}
	}
	return links
}

// The fakes refuse a body over any limit, so a nil error shows that it fits.
func TestNoPayloadLinksMentionsOrOverflows(t *testing.T) {
	anyOrder := cmp.Options{cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)}
	eachPlatform(t, func(t *testing.T, p platform) {
		var seen chatfake.Message
		chat, _ := p.start(t, chatfake.Options{NoRateLimits: true, OnMessage: func(m chatfake.Message) { seen = m }})
		for seed := range uint64(300) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			rule := pick(g, "r", strings.Repeat("rule-", 30))
			m := g.message(chat, rule)
			m.Key, m.Mentions = strconv.FormatUint(seed, 10), p.mentions
			ref, _, err := chat.Post(t.Context(), p.channel, m)
			wantPings := p.mentions
			if m.Kind == approval.Notice {
				wantPings = nil
			}
			if diff := cmp.Diff(wantPings, seen.Pings, anyOrder); err == nil && diff != "" {
				t.Fatalf("seed %d: pings (-want +got):\n%s", seed, diff)
			}
			for range 6 {
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				if diff := cmp.Diff(wantedLinks(m), seen.Links, anyOrder); diff != "" {
					t.Fatalf("seed %d: links (-want +got):\n%s", seed, diff)
				}
				if strings.Contains(seen.Prose, taint) || m.Minimal && strings.Contains(seen.Text, taint) {
					t.Fatalf("seed %d: the agent's text is not set apart:\n%s", seed, seen.Text)
				}
				shared, alike := g.laterStatus(rule, true), g.IntN(2) == 0
				for i := range m.Requests {
					switch r := &m.Requests[i]; {
					case m.Kind == approval.Notice && r.State == approval.Decided: // final
					case alike && hasOwnPage(r):
						r.Status = shared
					default:
						r.Status = g.laterStatus(rule, hasOwnPage(r))
					}
				}
				m.Minimal = g.IntN(5) == 0
				_, err = chat.Edit(t.Context(), ref, m)
			}
		}
	})
}

func TestFullDigestFitsInEveryState(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, _ := p.start(t, chatfake.Options{NoRateLimits: true})
		m := ask(fill(chat, 1, wardcellRequest)...)
		m.Mentions = p.mentions
		ref, _, err := chat.Post(t.Context(), p.channel, m)
		if err != nil {
			t.Fatal(err)
		}
		decisions := []*approval.Decision{nil}
		for _, o := range outcomes {
			for _, result := range results {
				decisions = append(decisions, &approval.Decision{Outcome: o, Result: result}, &approval.Decision{Outcome: o, Result: result, Rule: "r"})
			}
		}
		for _, state := range approval.States {
			for _, d := range decisions {
				for i := range m.Requests {
					m.Requests[i] = in(m.Requests[i], state, d)
				}
				if _, err := chat.Edit(t.Context(), ref, m); err != nil {
					t.Fatalf("%s with %+v: %v", state, d, err)
				}
			}
		}
	})
}

func TestFullDigestSaysWhyARuleWasHeldBack(t *testing.T) {
	const note = "Rule reads matched but did not decide: the preview is longer than 100 characters, so Gate may have cut it."
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		m := ask(fill(chat, 1, func(n int) approval.Request {
			r := gateRequest(n)
			r.Note = note
			return r
		})...)
		m.Mentions = p.mentions[:1]
		if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
			t.Fatal(err)
		}
		if got := fake.Messages()[0].Text; !strings.Contains(got, "Note on all: "+note) {
			t.Errorf("the note is missing:\n%s", got)
		}
	})
}

func TestFullDigestWarnsOfCallsThatLookAlike(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		m := ask(fill(chat, 1, func(n int) approval.Request {
			r := shell(n, fmt.Sprintf("psql -c 'DROP TABLE t'; PGPASSWORD=[masked 9 chars] %s", strings.Repeat("make clean; ", 10)))
			r.Call[0], r.Call[1] = 1, byte(n) // they differ under the mask
			return r
		})...)
		m.Mentions = p.mentions[:1]
		if _, _, err := chat.Post(t.Context(), p.channel, m); err != nil {
			t.Fatal(err)
		}
		want := strconv.Itoa(len(m.Requests)) + " are different calls, though they look alike here."
		if got := fake.Messages()[0].Text; !strings.Contains(got, want) {
			t.Errorf("the warning is missing:\n%s", got)
		}
	})
}
