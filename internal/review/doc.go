// Package review serves the pages on which people answer requests. They have no script,
// and decide only on a POST. A "press" is such a POST: somebody pressed a button.
//
// A page words the present state, as the engine tells it, and never narrates a press. So a
// browser's press is answered with a redirect to a page, which can be loaded any number of times.
//
//	handler.go  the routes; identify.go finds out who is visiting
//	press.go    the redirect, and what is remembered across it
//	request.go  one request's page and its form; news.go words where it stands
//	inbox.go    the pages of a named approver; batch.go decides many requests in one press
//	agent.go    one agent's page, and halting it
//
// The other files each prepare one part of a page for the templates. None asks which
// guard a request is from. The stand-in Gate borrows Page and Result.
package review
