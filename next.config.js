// JavaScript, since an installed package reads this at every start, and Next.js would compile TypeScript first.

// Next.js sends its page data in inline scripts, and Recharts and Radix set inline styles.
const CONTENT_SECURITY_POLICY = [
  "default-src 'self'",
  "script-src 'self' 'unsafe-inline'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

const SECURITY_HEADERS = [
  { key: "Content-Security-Policy", value: CONTENT_SECURITY_POLICY },
  { key: "X-Content-Type-Options", value: "nosniff" },
  { key: "X-Frame-Options", value: "DENY" },
  { key: "Referrer-Policy", value: "same-origin" },
  { key: "Cross-Origin-Opener-Policy", value: "same-origin" },
  { key: "Cross-Origin-Resource-Policy", value: "same-origin" },
  { key: "Permissions-Policy", value: "camera=(), microphone=(), geolocation=()" },
];

/** @type {import("next").NextConfig} */
const config = {
  poweredByHeader: false,
  agentRules: false,
  // Sends the title with the page. When it is streamed after it, each refresh leaves the tab untitled for a moment.
  htmlLimitedBots: /.*/,
  images: { unoptimized: true },
  experimental: {
    // For forbidden(), which answers a page with 403.
    authInterrupts: true,
    // Each page is loaded at its first request, so that the dashboard is ready sooner.
    preloadEntriesOnStart: false,
    // An installed package's folder is not ours to write to.
    isrFlushToDisk: false,
    // They would be most of the package, and name the folder that it was built in.
    turbopackSourceMaps: false,
  },
  redirects: async () => [{ source: "/audit", destination: "/settings/audit", permanent: false }],
  headers: async () => [{ source: "/:path*", headers: SECURITY_HEADERS }],
};

export default config;
