//! Gates, tickets and answers, through the binary.
