package safetext

import (
	"strings"
	"unicode/utf8"

	"gaterelay/internal/respell"
)

// Excerpt is text made ready for chat: escaped, defanged and cut to size. Text that
// is too long keeps its head and its tail around a marker such as "[120 chars cut]".
type Excerpt struct {
	Text    string
	Changes Changes
}

// Code prepares text for code style, in at most maxBytes, which must be 24 or more,
// and maxLines. It defangs only what is surely an address.
func Code(s string, maxBytes, maxLines int) Excerpt {
	return style{defang: defangAddresses}.excerpt(s, maxBytes, maxLines)
}

// Around is Code, on one line, for a text with a part that matters most. If Code would cut the
// start of that part, Around keeps it in place of the tail, after a shorter head.
func Around(s string, part respell.Span, maxBytes int) Excerpt {
	return style{defang: defangAddresses}.around(s, part, maxBytes)
}

// Path is Around for a file's path, of which it keeps mostly the end.
func Path(s string, part respell.Span, maxBytes int) Excerpt {
	return style{defang: defangAddresses, mostlyTail: true}.around(s, part, maxBytes)
}

func (st style) around(s string, part respell.Span, maxBytes int) Excerpt {
	const leadIn = 8 // bytes before the part
	usual := st.excerpt(s, maxBytes, 1)
	marker := len(" " + cutMarker(len(s)))
	room := maxBytes - 2*marker - len(" ")
	headRoom, mustShow := st.headRoom(maxBytes-marker), part.Start
	if st.mostlyTail { // the end of the part will do, or else a file's name would be lost
		mustShow = part.End - 1
	}
	inHead, inTail := part.Start < max(leadIn, headRoom-leadIn), len(s)-mustShow < maxBytes-marker-headRoom-1
	if !usual.Changes.Has(CutToFit) || inHead || inTail || room < 4*leadIn {
		return usual
	}
	render := func(part span) Excerpt { return st.render(s, part, OneLine) }
	from := func(start int) func(int) span {
		return func(n int) span { return span{start, max(start, unbrokenAt(s, min(len(s), start+n)).start)} }
	}
	start := unbrokenAt(s, part.Start-leadIn).start
	head, headPart := fit(min(room/3, max(0, start-1)), render, from(0))
	middle, middlePart := fit(room-len(head.Text), render, from(start))
	text := head.Text + " " + cutMarker(utf8.RuneCountInString(s[headPart.end:start])) + " " + middle.Text
	if middlePart.end < len(s) {
		text += " " + cutMarker(utf8.RuneCountInString(s[middlePart.end:]))
	}
	return Excerpt{text, head.Changes | CutToFit | middle.Changes}
}

// Prose is Code for what a person typed, which is not split into words by direction:
// a line that starts from the right reads from the right as a whole.
func Prose(s string, maxBytes, maxLines int) Excerpt {
	return style{defang: defangAddresses, wholeLines: true}.excerpt(s, maxBytes, maxLines)
}

// Host is Code, on one line, for a host name. It brackets every dot.
func Host(s string, maxBytes int) Excerpt {
	return style{defang: defangHost}.excerpt(s, maxBytes, 1)
}

// Line prepares one line for plain style, where a chat client links bare host names too.
func Line(s string, maxBytes int) string {
	return style{defang: defangAnyLink}.excerpt(s, maxBytes, 1).Text
}

// Clip is Flat in at most maxBytes, for a terminal. It cuts as Code does, and defangs nothing.
func Clip(s string, maxBytes int) string {
	return style{defang: func(s string) string { return s }, terminal: true}.excerpt(s, maxBytes, 1).Text
}

// style is what differs between the kinds of excerpt.
type style struct {
	defang     func(string) string
	wholeLines bool // isolate right-to-left text by the line, not by the word
	terminal   bool // do not isolate it at all, since a terminal may print the marks
	mostlyTail bool
}

// headRoom is how much of the room for a cut text goes to its start.
func (st style) headRoom(room int) int {
	if st.mostlyTail {
		return room / 5
	}
	return room - room/3
}

func (st style) excerpt(s string, maxBytes, maxLines int) Excerpt {
	layout := Layout(maxLines > 1)
	render := func(part span) Excerpt { return st.render(s, part, layout) }
	if len(s) <= maxBytes && (layout == OneLine || strings.Count(s, "\n") < maxLines) {
		if whole := render(span{0, len(s)}); len(whole.Text) <= maxBytes {
			return whole
		}
	}

	gap, headLines, tailLines := " ", 1, 1
	if maxLines >= 3 {
		gap, tailLines = "\n", max(1, (maxLines-1)/3)
		headLines = maxLines - 1 - tailLines
	}
	if layout == OneLine { // newlines are escaped, so only bytes count
		headLines, tailLines = maxBytes, maxBytes
	}
	room := max(0, maxBytes-len(gap+cutMarker(len(s))+gap))

	head, headPart := fit(st.headRoom(room), render, func(n int) span { return headOf(s, n, headLines) })
	tail, tailPart := fit(room-len(head.Text), render, func(n int) span { return tailOf(s, headPart.end, n, tailLines) })
	return Excerpt{
		Text:    head.Text + gap + cutMarker(utf8.RuneCountInString(s[headPart.end:tailPart.start])) + gap + tail.Text,
		Changes: head.Changes | CutToFit | tail.Changes,
	}
}

// render shows one part of s. It is defanged after it is cut, since a cut can turn
// "awww.so" into an address.
func (st style) render(s string, part span, layout Layout) Excerpt {
	var e Excerpt
	if text := s[part.start:part.end]; unremarkable.prefix(text) == len(text) {
		e.Text = text
	} else {
		e = st.join(s, part, layout)
	}
	if defanged := st.defang(e.Text); defanged != e.Text {
		e.Text, e.Changes = defanged, e.Changes|Defanged
	}
	return e
}

func (st style) join(s string, part span, layout Layout) Excerpt {
	var (
		out     strings.Builder
		changes Changes
	)
	for p := range pieces(s, part, layout) {
		changes |= p.Change
		if p.RightToLeft && !st.wholeLines && !st.terminal {
			p.Text = isolateRightToLeft + p.Text + endIsolate
		}
		out.WriteString(p.Text)
	}
	// Only a Windows line end still has its carriage return, which chat has no use for.
	text := strings.ReplaceAll(out.String(), "\r", "")
	if st.wholeLines {
		text = isolateLines(text)
	}
	return Excerpt{text, changes}
}

// fit shrinks a part until its rendering fits in room.
func fit(room int, render func(span) Excerpt, take func(maxBytes int) span) (Excerpt, span) {
	for n := room; ; {
		part := take(n)
		shown := render(part)
		if len(shown.Text) <= room {
			return shown, part
		}
		n = (part.end - part.start) * room / len(shown.Text)
	}
}

// headOf and tailOf split neither a character nor a mask's marker, and leave
// something out, so that the marker of the cut always stands for something.
func headOf(s string, maxBytes, maxLines int) span {
	end := max(0, min(maxBytes, len(s)*2/3))
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	for i := range end {
		if s[i] == '\n' {
			maxLines--
			if maxLines == 0 {
				return span{0, i}
			}
		}
	}
	return span{0, maskAround(s, end).start}
}

func tailOf(s string, headEnd, maxBytes, maxLines int) span {
	start := min(len(s), max(headEnd+1, len(s)-maxBytes))
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	for i := len(s) - 1; i >= start; i-- {
		if s[i] == '\n' {
			maxLines--
			if maxLines == 0 {
				return span{i + 1, len(s)}
			}
		}
	}
	return span{maskAround(s, start).end, len(s)}
}
