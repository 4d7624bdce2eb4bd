package chatfake

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	discordMaxContent     = 2000
	discordMaxNonce       = 25
	discordMaxRows        = 5
	discordMaxRowButtons  = 5
	discordMaxButtonURL   = 512
	discordMaxButtonLabel = 80
	discordSuppressEmbeds = 4
	discordActionRow      = 1
	discordButton         = 2
	discordLinkStyle      = 5
)

var (
	// discordMarkup finds markup from left to right, as a client does.
	discordMarkup  = regexp.MustCompile("(?s)\\\\[[:punct:]]|```(?:diff)?\n.*?\n```|`[^`]+`|`|\\*\\*|<t:-?\\d+:\\w>|<@[!&]?\\d+>")
	discordMention = regexp.MustCompile(`<@([!&]?)(\d+)>|@(everyone|here)`)
)

type discordComponent struct {
	Type       int                `json:"type"`
	Components []discordComponent `json:"components"`
	Style      int                `json:"style"`
	Label      string             `json:"label"`
	URL        string             `json:"url"`
}

type discordReading struct {
	reading
	Markdown     string             `json:"content"`
	Rows         []discordComponent `json:"components"`
	Flags        int                `json:"flags"`
	Nonce        string             `json:"nonce"`
	EnforceNonce bool               `json:"enforce_nonce"`
	Allowed      struct {
		Parse []string `json:"parse"`
		Users []string `json:"users"`
		Roles []string `json:"roles"`
	} `json:"allowed_mentions"`
	Reference *struct {
		MessageID       string `json:"message_id"`
		FailIfNotExists *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
}

func readDiscord(body string) *discordReading {
	r := &discordReading{}
	err := json.Unmarshal([]byte(body), r)
	r.require(err == nil, "unreadable body: %v", err)
	length := utf8.RuneCountInString(r.Markdown)
	r.require(length > 0 && length <= discordMaxContent, "content of %d characters", length)
	r.require(len(r.Nonce) <= discordMaxNonce, "a nonce of %d characters", len(r.Nonce))
	r.require(len(r.Rows) <= discordMaxRows, "%d rows", len(r.Rows))
	for _, ids := range [][]string{r.Allowed.Users, r.Allowed.Roles} {
		r.require(len(slices.Compact(slices.Sorted(slices.Values(ids)))) == len(ids), "an id twice in allowed_mentions")
	}
	r.readMarkdown()
	r.readMentions()
	r.links = findURLs(r.Markdown)
	for _, row := range r.Rows {
		n := len(row.Components)
		r.require(row.Type == discordActionRow && n > 0 && n <= discordMaxRowButtons, "a row of type %d with %d buttons", row.Type, n)
		for _, b := range row.Components {
			r.readButton(b)
		}
	}
	return r
}

func (r *discordReading) readMarkdown() {
	done := 0
	for _, at := range discordMarkup.FindAllStringIndex(r.Markdown, -1) {
		r.write(r.Markdown[done:at[0]], false)
		done = at[1]
		switch token := r.Markdown[at[0]:at[1]]; {
		case token == "`":
			r.require(false, "code that is never closed")
		case token[0] == '\\':
			r.write(token[1:], false)
		case strings.HasPrefix(token, "```"):
			code := token[strings.Index(token, "\n")+1 : len(token)-len("\n```")]
			r.require(!strings.Contains(code, "```"), "a fence inside a fence")
			r.write(code, true)
		case token[0] == '`':
			r.write(strings.Trim(token, "`"), true)
		case strings.HasSuffix(token, ":R>"):
			r.write("countdown", false)
		case strings.HasPrefix(token, "<t:"):
			unix, _ := strconv.ParseInt(strings.Split(token, ":")[1], 10, 64)
			r.write(readableTime(unix), false)
		case token[0] == '<':
			r.write(strings.Trim(token, "<>"), false)
		}
	}
	r.write(r.Markdown[done:], false)
}

// readMentions assumes the worst: that a mention pings even from inside code.
func (r *discordReading) readMentions() {
	if !strings.Contains(r.Markdown, "@") {
		return
	}
	parses := func(kind string) bool { return r.Allowed.Parse == nil || slices.Contains(r.Allowed.Parse, kind) }
	for _, m := range discordMention.FindAllStringSubmatch(r.Markdown, -1) {
		switch sigil, id, everyone := m[1], m[2], m[3]; {
		case everyone != "":
			if parses("everyone") {
				r.ping(everyone)
			}
		case sigil == "&":
			if parses("roles") || slices.Contains(r.Allowed.Roles, id) {
				r.ping("role:" + id)
			}
		case parses("users") || slices.Contains(r.Allowed.Users, id):
			r.ping("user:" + id)
		}
	}
}

func (r *discordReading) readButton(b discordComponent) {
	r.require(b.Type == discordButton && b.Style == discordLinkStyle, "a component that is not a link button")
	label := utf8.RuneCountInString(b.Label)
	r.require(label > 0 && label <= discordMaxButtonLabel, "a label of %d characters", label)
	r.require(len(b.URL) <= discordMaxButtonURL, "a button URL of %d characters", len(b.URL))
	u, err := url.Parse(b.URL)
	r.require(err == nil && strings.Contains(u.Hostname(), "."), "a button whose host has no dot")
	r.write("\n["+b.Label+"]", false)
	r.links = append(r.links, b.URL)
}

// hazards are what Discord accepts but the relay must never send.
func (r *discordReading) hazards(op Op) []string {
	var found []string
	if r.Allowed.Parse == nil || len(r.Allowed.Parse) > 0 {
		found = append(found, `without "parse": [] in allowed_mentions`)
	}
	if r.Flags&discordSuppressEmbeds == 0 {
		found = append(found, "without SUPPRESS_EMBEDS")
	}
	if op == Post && (r.Nonce == "" || !r.EnforceNonce) {
		found = append(found, "without an enforced nonce")
	}
	if op == Edit && r.Rows == nil {
		found = append(found, "without components, which keeps the old buttons")
	}
	for _, link := range findURLs(r.Markdown) {
		if !strings.Contains(r.Markdown, "<"+link+">") {
			found = append(found, "with a URL outside angle brackets")
		}
	}
	return found
}
