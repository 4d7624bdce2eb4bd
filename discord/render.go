package discord

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bwmarrin/discordgo"

	"gaterelay/internal/approval"
	"gaterelay/internal/card"
)

// Limits from https://discord.com/developers/docs/resources/message and /components/reference.
const (
	maxContent    = 2000 // code points, markup included
	maxButtonURL  = 512
	buttonsPerRow = 5
	maxButtons    = 5 * buttonsPerRow
)

const (
	// No escape holds inside code, so a backtick is replaced with a look-alike.
	backtickStandIn = "ˋ"
	backtickNote    = "\n-# " + backtickStandIn + " stands for a backtick."
)

var (
	markdownEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "|", `\|`, "`", "\\`", "<", `\<`, "[", `\[`)
	// urlEscaper covers what would end a <url> early, or open code inside it.
	urlEscaper = strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20", "`", "%60")
)

// payload is the body of a post or an edit. discordgo's own lacks the nonce.
type payload struct {
	Content         string                           `json:"content"`
	Components      []discordgo.ActionsRow           `json:"components"` // an empty list removes an edited message's buttons
	Flags           discordgo.MessageFlags           `json:"flags"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Reference       *discordgo.MessageReference      `json:"message_reference,omitempty"`
	Nonce           string                           `json:"nonce,omitempty"`
	EnforceNonce    bool                             `json:"enforce_nonce,omitempty"`
}

// markup writes a card as Discord's markdown. Links become buttons where they can,
// because Discord's crawler may fetch a URL in the text.
type markup struct{ noButtons bool }

func (mk markup) medium() card.Medium {
	return card.Medium{
		Limit:          maxContent - len(backtickNote),
		Frame:          330,
		SilentMentions: Platform, // only those in allowed_mentions are pinged
		Size:           func(l card.Line) int { return utf8.RuneCountInString(mk.line(l)) + len("\n") },
	}
}

func render(m approval.Message) payload {
	// It may have been the button's URL that got the full card refused.
	mk := markup{noButtons: m.Minimal && len(m.Requests) == 1}
	c := mk.medium().Render(m)
	p := payload{
		Components:      []discordgo.ActionsRow{},
		Flags:           discordgo.MessageFlagsSuppressEmbeds,
		AllowedMentions: allowedMentions(c.Mentions),
	}
	var (
		lines   = make([]string, 0, len(c.Lines))
		buttons []discordgo.MessageComponent
		note    string
	)
	for _, l := range c.Lines {
		if text := mk.line(l); text != "" {
			lines = append(lines, text)
		}
		for _, s := range l {
			if mk.isButton(s) {
				buttons = append(buttons, discordgo.Button{Style: discordgo.LinkButton, Label: s.Text, URL: s.URL})
			}
			if (s.Style == card.Code || s.Style == card.Block) && strings.Contains(s.Text, "`") {
				note = backtickNote
			}
		}
	}
	p.Content = strings.Join(lines, "\n") + note
	for row := range slices.Chunk(buttons, buttonsPerRow) {
		p.Components = append(p.Components, discordgo.ActionsRow{Components: row})
	}
	return p
}

func (mk markup) line(l card.Line) string {
	text := make([]byte, 0, 256)
	wrap := func(before, inner, after string) {
		text = append(append(append(text, before...), inner...), after...)
	}
	for _, s := range l {
		switch s.Style {
		case card.Plain:
			wrap("", markdownEscaper.Replace(s.Text), "")
		case card.Strong:
			wrap("**", markdownEscaper.Replace(s.Text), "**")
		case card.Code:
			wrap("`", strings.ReplaceAll(s.Text, "`", backtickStandIn), "`")
		case card.Block:
			fence := "```\n"
			if s.IsDiff {
				fence = "```diff\n"
			}
			wrap(fence, strings.ReplaceAll(s.Text, "`", backtickStandIn), "\n```")
		case card.Time:
			unix := strconv.FormatInt(s.Unix, 10)
			wrap("<t:", unix, ":t> ")
			wrap("(<t:", unix, ":R>)")
		case card.Mention:
			if id, isRole := splitMention(s.Text); isRole {
				wrap("<@&", id, ">")
			} else {
				wrap("<@", id, ">")
			}
		case card.Link:
			if mk.isButton(s) {
				text = bytes.TrimSuffix(text, []byte(" ")) // what would have set it apart
			} else {
				wrap("Review: <", urlEscaper.Replace(s.URL), ">")
			}
		}
	}
	return string(text)
}

// isButton reports whether the span is a link that Discord takes as a button. A host
// without a dot, such as localhost, would get the whole message refused.
func (mk markup) isButton(s card.Span) bool {
	if s.Style != card.Link || mk.noButtons || len(s.URL) > maxButtonURL {
		return false
	}
	u, err := url.Parse(s.URL)
	return err == nil && strings.Contains(u.Hostname(), ".")
}

func allowedMentions(mentions []string) discordgo.MessageAllowedMentions {
	allowed := discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}
	for _, who := range mentions {
		if id, isRole := splitMention(who); isRole {
			allowed.Roles = append(allowed.Roles, id)
		} else {
			allowed.Users = append(allowed.Users, id)
		}
	}
	return allowed
}
