-- The mark of a turn that began in a period.
2 * (began >= {since:DateTime64(6, 'UTC')} AND began < {until:DateTime64(6, 'UTC')})
