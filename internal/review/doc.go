// Package review serves the pages on which people answer requests. They have no script,
// and decide only on a POST. A "press" is such a POST: somebody pressed a button.
//
//	handler.go  the routes; identify.go finds out who is visiting
//	request.go  one request's page and its form; answer.go picks the page that follows
//	inbox.go    all that waits for a named approver; batch.go decides many in one press
//
// The other files each prepare one part of a page for the templates. None asks which
// guard a request is from. The stand-in Gate borrows Page and Result.
package review
