package postrender

// Internal lets the tests that go on to a diff or patches run the engine with the same options.
var Internal = Options.internal
