// Package approval is the relay's vocabulary: the plain types that the engine, the policy,
// the store, cards and pages all speak of. It has no lock, no clock and no I/O.
//
// A guard asks a Question, and the policy answers with a Plan, which holds a Route. With
// all that has happened to it, the question is a Request, which ends with or without a
// Decision by a Person or a rule. A StandingAnswer decides requests that are yet to come.
// Events are the audit log, and a Message is what a Chat is given to show.
package approval
