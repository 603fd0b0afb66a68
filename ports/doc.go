// Package ports has the interfaces through which Hostkeep's rules reach the world outside.
//
// Every keeper needs three:
//
//   - [FileSystem]: the projects' folders and files
//   - [Store]: Hostkeep's own state
//   - [Journal]: the record of calls
//
// The others serve one feature each: [Approver] asks the owner, [Processes] starts
// programs, [Web] makes HTTPS requests, [Collector] takes copies of the record,
// [SQL] answers queries, [PDFEngine] reads PDFs, and [Desktop] acts on windows.
//
// An interface that is called an optional ability is found by a type assertion.
// An adapter without it still works, and its comment says what is then missing.
//
// An adapter does the operation safely and reports what happened; it holds no
// policy. Package porttest has the conformance suites.
package ports
