"use client";

import clsx from "clsx";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "./button.tsx";

const LANGUAGES = { sql: "SQL", shell: "Shell", token: "Token" };

const MOST_UNFOLDED_LINES = 8;

interface CodeBlockProps {
  language: keyof typeof LANGUAGES;
  text: string;
  /** A long text scrolls, and is not folded. */
  scrolls?: boolean;
}

export function CodeBlock({ language, text, scrolls }: CodeBlockProps): ReactNode {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState<"Copy" | "Copied" | "Selected">("Copy");
  const [isFolded, setIsFolded] = useState(true);
  const lineCount = text.trimEnd().split("\n").length;
  const isLong = !scrolls && lineCount > MOST_UNFOLDED_LINES;
  useEffect(() => {
    if (label === "Copy") return;
    const timer = setTimeout(() => setLabel("Copy"), 2000);
    return () => clearTimeout(timer);
  }, [label]);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setLabel("Copied");
    } catch {
      // Browsers withhold the clipboard from pages on plain HTTP, loopback aside.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setIsFolded(false);
      setLabel("Selected");
    }
  }

  return (
    <div className="flex items-start gap-3 rounded-lg border bg-subtle py-0.5 pr-0.5 pl-3">
      <span className="w-8 shrink-0 select-none py-2 text-muted text-xs max-sm:hidden">
        {LANGUAGES[language]}
      </span>
      <div className="min-w-0 grow py-1.5 text-xs leading-5">
        <pre
          tabIndex={scrolls ? 0 : undefined}
          className={clsx(
            "wrap-anywhere whitespace-pre-wrap",
            isLong && isFolded && "line-clamp-2",
            scrolls && "max-h-[56dvh] overflow-y-auto",
          )}
        >
          <code ref={code}>{text}</code>
        </pre>
        {isLong && (
          <button
            type="button"
            aria-expanded={!isFolded}
            onClick={() => setIsFolded(!isFolded)}
            className="link min-h-6 text-muted"
          >
            {isFolded ? `Show all ${lineCount} lines` : "Show less"}
          </button>
        )}
      </div>
      <Button
        variant="quiet"
        icon={label === "Copied" ? <Check /> : <Copy />}
        onClick={copy}
        aria-live="polite"
      >
        {label}
      </Button>
    </div>
  );
}
