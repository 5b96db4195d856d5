//! Names that suggest a credential.

/// Whether the name of a variable or member says that it holds a credential.
pub fn names_secret(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "authorization",
        "token",
        "secret",
        "password",
        "passwd",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "cookie",
        "credential",
        "credentials",
        "sessionid",
        "jwt",
    ];
    let joined = name.to_ascii_lowercase().replace(['-', '_'], "");
    ENDINGS.iter().any(|ending| joined.ends_with(ending)) && !joined.ends_with("pagetoken")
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
