//! One run of a Nika workflow as a state machine.
