package review_test

import (
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
)

func TestAnAgentWithNothingOpenCanBeHalted(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		w.post(ben, w.raise(deletion), "outcome=approve")
		halt := w.browse(ana, "/review/").follow("Agents").follow("Halt").says(200, "support-agent", "nothing open to refuse")
		w.raise(closing(1))
		w.waiting(1) // opening that page blocked nothing
		for range 2 {
			halt.press("Block for 15 minutes", "reason=Runaway").says(200, "The agent is blocked", "Runaway", "Approved by "+ben, "Denied by the block of "+ana).offers("End this block")
		}
		w.heard(approval.Deny, "block:"+ana, w.raise(closing(2)))
		halt.press("Block for 1 hour").says(200, "in 60 minutes", "A longer block took its place").offers("End this block")
		w.audited(approval.EventBlocked, ana+": every call of this agent, until 2000-01-01T00:15:00Z: Runaway", ana)
		w.browse(ben, "/review/").follow("Recent").says(200, "The agent is blocked", "The block has ended")

		w.browse(ana, "/review/?source=gate&agent=never-seen").follow("Halt").press("Block for 1 hour")
		w.heard(approval.Deny, "block:"+ana, w.raise(ticket("never-seen", "r", "ls", "-l")))
	})
}

func TestABlockCountsWhateverBecameOfTheRequest(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		open := []request{w.raise(closing(1)), w.raise(closing(2)), w.raise(closing(3))}
		halt, stale := w.browse(ana, "/review/").follow("Halt").says(200, "its 3 open requests"), w.browse(ben, open[2].link).says(200, "Refuses 3 open requests now")
		w.post(ben, open[2], "outcome=approve")
		halt.press("Block for 15 minutes").says(200, "2 requests refused", "Nothing is waiting here")
		w.heard(approval.Deny, "block:"+ana, open[:2]...)

		stale.press("Block for 1 hour").says(200, "where "+ben+" is an approver").headed("The agent is blocked")
		time.Sleep(20 * time.Minute)
		w.heard(approval.Deny, "block:"+ben, w.raise(deletion))
	})
	inWorld(t, setup{}, func(w *world) {
		r, other := w.raise(deletion), w.raise(closing(1))
		w.browse(ana, r.link).press("Block for 1 hour").says(200, "How this request ended: Denied", "also answered 1 other").headed("The agent is blocked")
		w.heard(approval.Deny, "block:"+ana, other)
		w.open(ana, "/review/?view=in-force").press("End this block").says(200)
		w.post(ana, r, "outcome=deny&block=1h").says(200, "The block has ended") // a form that is sent again blocks nothing again
		w.post(eve, r, "outcome=deny&block=1h").says(410)
		w.raise(deletion)
		w.waiting(1)
	})
}

func TestAGrantIsNotShownAsWorkingWhileABlockOverrulesIt(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		granted := w.browse(ana, w.raise(deletion).link).press("Allow it for 1 hour")
		granted.follow("All from this agent").follow("Halt").press("Block for 15 minutes")
		for _, p := range []page{granted.reload(), w.open(ben, "/review/?view=in-force")} {
			p.says(200, "A block overrules this grant").lacks("A grant is in force")
		}
		time.Sleep(16 * time.Minute)
		granted.reload().says(200, "A grant is in force")
	})
}

func TestARequestWithoutAnAgentOffersNoBlock(t *testing.T) {
	inWorld(t, setup{}, func(w *world) {
		r := w.raise(ticket("", "r", "ls", "-l"))
		w.open(ana, r.link).says(200).lacks("Block for", "All from this agent")
		w.open(ana, "/review/").says(200).lacks("Halt")
		w.post(ana, r, "outcome=deny&block=1h").says(400, "names no agent")
		w.postToInbox(ana, "block=1h&source=gate").says(404)
		w.postToInbox(ana, "block=1h&of="+r.id).says(404)
		w.waiting(1)
	})
}

func TestAnAgentsPageIsForThoseWhomItsRoutesNameAndShowsOnlyTheirPart(t *testing.T) {
	const policy = `routes:
  - {name: boxes, match: {source: wardcell}, to: [default], approvers: [eve@example.com]}
  - {name: hr, match: {agent: hr-agent}, to: [default], approvers: [ben@example.com]}
  - {name: payroll, match: {source: gate, tool: run_payroll}, to: [default], approvers: [cho@example.com]}
  - {name: rest, match: {source: gate}, to: [default], approvers: [ana@example.com]}
`
	inWorld(t, setup{policy: strings.Replace(policy, "{agent: hr-agent}", "{source: gate, agent: hr-agent}", 1)}, func(w *world) {
		const agent = "/review/?source=gate&agent=support-agent"
		w.post(ana, w.raise(closing(7)), "outcome=approve&grant=1h")
		anas, chos := w.raise(deletion), w.raise(ticket("support-agent", deletion.Run, "run_payroll", "month=may"))
		w.open(ana, agent).says(200, "invoices", "id = 7").lacks("month=may")
		w.open(cho, agent).says(200, "month=may").lacks("invoices", "id = 7")
		w.open(cho, chos.link).says(200).lacks("id = 7")
		w.open(ana, anas.link).says(200, "The latest in this run", "Approved by "+ana, "id = 7")

		w.open(eve, agent).says(404)
		w.open(eve, "/review/?view=agents").says(200).lacks("support-agent")
		w.open(cho, "/review/?of="+anas.id).says(404).lacks("support-agent")
		w.open(ana, "/review/?source=nowhere&agent=a").says(404)
		w.postToInbox(eve, "block=1h&source=gate&agent=support-agent").says(404)
		w.postToInbox(ben, "block=1h&source=gate&agent=support-agent").says(400, "hold nowhere")
		w.postToInbox(ana, "block=9h&source=gate&agent=support-agent").says(400)
		w.waiting(2)

		w.postToInbox(cho, "block=1h&source=gate&agent=support-agent").says(200)
		w.heard(approval.Deny, "block:"+cho, chos)
		w.open(ana, agent).says(200, "invoices").lacks("is blocked")
	})
}

func TestAnyNameLeadsToItsOwnAgentAlone(t *testing.T) {
	secret := "ghp_" + strings.Repeat("aB3", 12)
	for name, twin := range map[string]string{
		secret:                    "ghp_" + strings.Repeat("cD4", 12), // they are masked alike
		"a/../b?c=d&e#f \"<\n%00": "a",
		strings.Repeat("é", 4000): strings.Repeat("é", 4001),
		"[masked 9 chars]":        "[masked 8 chars]",
	} {
		inWorld(t, setup{}, func(w *world) {
			shown := w.browse(ana, w.raise(ticket(name, "r", "ls", "-l")).link).press("Approve")
			w.raise(ticket(twin, "r", "cat", "notes"))
			halted := shown.follow("All from this agent").says(200, "Approved by").lacks("notes").follow("Halt").press("Block for 1 hour").says(200, "The agent is blocked").lacks(secret)
			if len(halted.url.String()) > 600 {
				t.Errorf("the address has %d bytes", len(halted.url.String()))
			}
			w.heard(approval.Deny, "block:"+ana, w.raise(ticket(name, "r", "ls", "-a")))
			w.raise(ticket(twin, "r", "ls", "-a"))
			w.waiting(2)
		})
	}
}
