"""Rules of English that decide whether a word such as "her" is swapped, and mend the grammar."""
