// Package console is a chat platform that prints its cards in a terminal.
package console

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/card"
	"gaterelay/internal/safetext"
)

// Platform names the terminal in a approval.Destination.
const Platform = "console"

// medium counts lines, so that a digest fits a screen.
var medium = card.Medium{Limit: 40, Frame: 20, Size: func(card.Line) int { return 1 }}

// Select Graphic Rendition parameters.
const (
	bold      = "1"
	faint     = "2"
	underline = "4;34"
	magenta   = "35"
	cyan      = "36"
)

// Chat is a approval.Chat. It is safe for concurrent use.
type Chat struct {
	color bool

	mu    sync.Mutex
	w     io.Writer
	posts int
}

var _ approval.Chat = (*Chat)(nil)

// New returns a Chat that prints to w, with ANSI colours if color is set.
func New(w io.Writer, color bool) *Chat { return &Chat{w: w, color: color} }

// Post prints a message.
func (c *Chat) Post(_ context.Context, channel string, m approval.Message) (approval.Ref, approval.Hold, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts++
	ref := approval.Ref{Channel: channel, ID: strconv.Itoa(c.posts)}
	return ref, approval.Hold{}, c.print("message "+ref.ID, m)
}

// Edit prints a message again, as it stands now.
func (c *Chat) Edit(_ context.Context, ref approval.Ref, m approval.Message) (approval.Hold, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return approval.Hold{}, c.print("message "+ref.ID+", edited", m)
}

// Share is the fraction of a screen that the request needs as an entry.
func (c *Chat) Share(r *approval.Request) approval.Share { return medium.Share(r) }

// Limits reports that a terminal has none.
func (c *Chat) Limits() approval.Limits { return approval.Limits{} }

func (c *Chat) print(title string, m approval.Message) error {
	edge := c.paint(faint, "│") + " "
	var out strings.Builder
	out.WriteString("\n" + c.paint(faint, "╭── "+title) + "\n")
	for _, line := range medium.Render(m).Lines {
		out.WriteString(edge)
		for _, s := range line {
			out.WriteString(strings.ReplaceAll(c.span(s), "\n", "\n"+edge))
		}
		out.WriteString("\n")
	}
	out.WriteString(c.paint(faint, "╰──") + "\n")
	if _, err := io.WriteString(c.w, out.String()); err != nil {
		return &approval.ChatError{Class: approval.ClassRetry, Cause: "printing the card failed: " + err.Error()}
	}
	return nil
}

func (c *Chat) span(s card.Span) string {
	switch s.Style {
	case card.Strong:
		return c.paint(bold, s.Text)
	case card.Code:
		if c.color {
			return c.paint(cyan, s.Text)
		}
		// Without colour, only the quotes set the text apart, so it may not close them.
		return "`" + strings.ReplaceAll(s.Text, "`", `\x60`) + "`"
	case card.Block:
		rows := strings.Split(s.Text, "\n")
		for i, row := range rows {
			rows[i] = c.paint(faint, "  ┃ ") + c.paint(cyan, row)
		}
		return strings.Join(rows, "\n")
	case card.Time:
		return time.Unix(s.Unix, 0).Format("Mon 15:04 MST")
	case card.Link:
		return c.paint(bold, s.Text+":") + "\n" + c.paint(underline, safetext.Flat(s.URL))
	case card.Mention:
		return c.paint(magenta, "@"+s.Text)
	}
	return s.Text
}

func (c *Chat) paint(style, text string) string {
	if !c.color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
