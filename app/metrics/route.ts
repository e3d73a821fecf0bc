export { GET } from "@/app/api/v1/[...path]/route.ts";
