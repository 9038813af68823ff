// That of the system, until a person chooses the other.

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem('theme') ?? '';
}

export function switchTheme(): void {
  if (localStorage.getItem('theme')) localStorage.removeItem('theme');
  else
    localStorage.setItem(
      'theme',
      matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark',
    );
  applyTheme();
}
