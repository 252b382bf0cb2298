package stream

// A Layout says which files hold one stack in a folder.
type Layout struct {
	// Current is the key of the file with the current state. Beside holds the files that only describe the stack.
	Current string
	Beside  []File
	// Render returns the current file's content for an entry, and the files that keep that entry in the history.
	Render func(index int, entry Entry) (current []byte, past []File, _ error)
}

// A File is one to write.
type File struct {
	Key     string
	Content []byte
}
