package review

import "gaterelay/internal/review/signin"

// Account is who is signed in, as a page shows it. The templates are in account.html:
// "account" for a page's header, and "wrongAccount" for a page that has nothing for this
// person, where it explains what may be amiss and offers the ways out.
type Account struct {
	Name    string
	Caveats []string // why an approver might not be recognised as one
	// Both lead back to the page. They are empty behind a proxy, which owns the session.
	SwitchURL, SignOutURL string
}

// account returns nil for someone who has not signed in.
func (h *Handler) account(v signin.Visitor, back returnPath) *Account {
	if v.Name() == "" {
		return nil
	}
	a := &Account{Name: v.Display()}
	for _, caveat := range v.Caveats {
		a.Caveats = append(a.Caveats, caveat.Text())
	}
	if h.flow != nil {
		a.SwitchURL, a.SignOutURL = h.accountURL(switchPath, back), h.accountURL(signOutPath, back)
	}
	return a
}

// tryAgain offers a retry to someone who was turned away with a caveat, which may pass.
func tryAgain(a *Account, url string) []Link {
	if a == nil || len(a.Caveats) == 0 {
		return nil
	}
	return []Link{{"Try again", url}}
}

// logCaveats tells the operator when a visitor's groups could not be read.
func (h *Handler) logCaveats(v signin.Visitor) {
	for _, caveat := range v.Caveats {
		if caveat.HidesGroups() {
			h.logLimit.Do(func() {
				h.cfg.Log.Warn("a visitor's groups are not known", "person", v.Name(), "cause", string(caveat), "fix", caveat.Fix())
			})
		}
	}
}
