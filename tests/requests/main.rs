//! Request ids and receipts, through the binary.
