//! Names that suggest a credential.

/// Whether the name of a variable or member says that it holds a credential.
pub fn names_secret(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "authorization",
        "token",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "signingkey",
        "cookie",
        "credential",
        "credentials",
        "sessionid",
        "jwt",
    ];
    const CURSORS: [&str; 4] = ["pagetoken", "nexttoken", "continuationtoken", "synctoken"];
    let joined = name.to_ascii_lowercase().replace(['-', '_'], "");
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    (ends_with(&ENDINGS) && !ends_with(&CURSORS)) || names_password(&joined)
}

/// Whether a name says that it holds a credential of the kind that people choose, which may be any word.
pub fn names_password(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["password", "passwd", "passphrase", "secret", "passwordconfirmation", "pwd"];
    let joined = name.to_ascii_lowercase().replace(['-', '_'], "");
    ENDINGS.iter().any(|ending| joined.ends_with(ending))
}

/// Whether text is no more than a word that data may hold for its own reasons, such as `admin` or `approved`.
pub fn is_plain_word(text: &str) -> bool {
    let is_cased_as_a_word = text.chars().skip(1).all(char::is_lowercase) || text.chars().all(char::is_uppercase);
    let can_be_said = text.split(|c| "aeiouyAEIOUY".contains(c)).all(|consonants| consonants.len() <= 3);
    text.chars().count() <= 13 && text.chars().all(char::is_alphabetic) && is_cased_as_a_word && can_be_said
}

/// Whether what `${NAME}` gave is an address or an id, which a failure must show to be of any use.
pub fn is_address_or_id(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 12] =
        ["id", "uuid", "host", "hostname", "port", "domain", "addr", "address", "url", "uri", "origin", "endpoint"];
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or_default().to_ascii_lowercase();
    let is_simple = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c));
    let is_http = value.starts_with("http://") || value.starts_with("https://");
    !sounds_secret(&name.to_ascii_lowercase().replace("auth_", ""))
        && (is_http || (is_simple && ENDINGS.contains(&last_word.as_str())))
}

/// Whether a secret is unlikely to turn up by chance, as a short one would, or `password` as the name of its own field.
pub fn is_distinctive(secret: &str) -> bool {
    secret.len() >= 8 && (!names_secret(secret) || names_secret(secret.get(1..).unwrap_or_default()))
}

/// Whether a header's name, or a line of a file, might have to do with a credential.
pub fn sounds_secret(text: &str) -> bool {
    const WORDS: [&str; 7] = ["auth", "key", "pass", "pwd", "bearer", "session", "signature"];
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| {
        word.len() > 2 && (WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)) || names_secret(word))
    })
}
