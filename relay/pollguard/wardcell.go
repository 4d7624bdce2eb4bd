package pollguard

import (
	"time"

	"gaterelay/internal/approval"
)

// Wardcell is the asker behind /wardcell/: the plugin in a sandbox.
type Wardcell struct{}

// pluginLease is how long a plugin may be away between two calls.
const pluginLease = 5 * time.Second

func (Wardcell) terms(r *approval.Request) terms {
	return terms{holder: r.Run, holderKind: "run", lease: pluginLease, gone: "the plugin stopped waiting"}
}

// revoked is false because all sandboxes share one secret, which only a restart changes.
func (Wardcell) revoked(*approval.Request) bool { return false }

var wardcellProfile = approval.Profile{
	Source:        approval.SourceWardcell,
	Name:          "the sandbox",
	Title:         "Network approval needed",
	Asker:         "Sandbox",
	Verb:          "reach",
	Intro:         "A sandboxed agent wants to reach",
	Taken:         "The sandbox has the answer.",
	HearsReason:   true,
	WaitsForRelay: true,
	RemindEvery:   time.Hour,
	Choices: []approval.Choice{
		{
			Outcome: approval.Once, Label: "Allow once", Tag: "Not saved", Done: "Allowed once",
			Effect: "Only this one goes through. The next is asked about again.",
		},
		{
			Outcome: approval.AlwaysRequest, Label: "Always allow this request", Tag: "Saved", Done: "This request is always allowed",
			Effect: "This method and path on this host, with any query or body, in this run and later ones.",
		},
		{
			Outcome: approval.AlwaysHost, Label: "Always allow this host", Tag: "Saved", Done: "This host is always allowed",
			Effect: "Every request to this host, in this run and later ones.",
		},
		{Outcome: approval.Deny, Label: "Deny", Effect: "This is refused. The run goes on.", Done: "Denied"},
	},
	ChoicesNote: "wardcell saves an “always” in the workspace’s .wardcell.sbx, where the directory can hold one. " +
		"It also answers the questions that it covers and that wait in this run.",
}

// Profile implements approval.Presenter.
func (Wardcell) Profile() *approval.Profile { return &wardcellProfile }

// Describe implements approval.Presenter.
func (Wardcell) Describe(q *approval.Question) approval.Description {
	n := q.Network
	d := approval.Description{
		Subject: n.Host,
		Address: &approval.Address{Method: n.Method, Domain: n.Domain, Port: n.Port},
		Detail:  n.Path,
		Unseen:  "The query string, headers and body are unseen, and could carry anything.",
	}
	protocol := "http or https" // wardcell says "http" for both
	if n.Protocol == "tcp" {
		protocol = "tcp (opaque connection)"
		d.Unseen = "All that is sent over this connection is unseen, and could be anything."
		d.Caution = "An opaque connection: what it carries cannot be seen."
	}
	d.Facts = []approval.Fact{
		{Name: "Method", Value: n.Method},
		// A path can carry a secret out of the sandbox.
		{Name: "Path", Value: n.Path, Shown: approval.OnFullCards},
		{Name: "Protocol", Value: protocol},
		{Name: "Zone", Value: n.Zone, Shown: approval.OnAllCards},
	}
	return d
}
