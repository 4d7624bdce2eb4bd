package relay

import (
	"bytes"
	"encoding/binary"
)

// packed is a list of texts in one string, which is one object for the collector and holds
// no pointers. Reading it copies nothing, so each text that is read keeps the whole in memory.
//
// An entry starts with a number. An even one is twice the length of the text that follows.
// An odd one is twice the length plus one, and a second number says where that text already is.
type packed string

// longestSearch bounds the work of looking for a text among those before it.
const longestSearch = 1024

// packer makes a packed list. Start it with some room, such as an array on the stack.
type packer []byte

// add appends texts in full.
func (p packer) add(texts ...string) packer {
	for _, text := range texts {
		p = append(binary.AppendUvarint(p, uint64(2*len(text))), text...)
	}
	return p
}

// addRepeated is add for texts that are likely to be part of earlier ones.
func (p packer) addRepeated(texts ...string) packer {
	for _, text := range texts {
		before := len(p)
		p = p.add(text)
		if at := bytes.Index(p[:min(before, longestSearch)], p[len(p)-len(text):]); at >= 0 && text != "" {
			p = binary.AppendUvarint(binary.AppendUvarint(p[:before], uint64(2*len(text)+1)), uint64(at))
		}
	}
	return p
}

// nth returns one text, counting from zero.
func (p packed) nth(n int) string {
	u := unpacker{list: p}
	for range n {
		u.next()
	}
	return u.next()
}

// unpacker reads a packed list from its start.
type unpacker struct {
	list packed
	at   int
}

// next returns the next text, or "" past the end.
func (u *unpacker) next() string {
	if u.at == len(u.list) {
		return ""
	}
	number := u.number()
	start, length := u.at, number/2
	if number%2 == 0 {
		u.at += length
	} else {
		start = u.number()
	}
	return string(u.list[start : start+length])
}

func (u *unpacker) number() int {
	if short := u.list[u.at]; short < 0x80 { // most are, and take one byte
		u.at++
		return int(short)
	}
	number, width := binary.Uvarint([]byte(u.list[u.at:min(len(u.list), u.at+binary.MaxVarintLen64)]))
	u.at += width
	return int(number)
}
